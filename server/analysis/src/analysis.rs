//! A document together with what is inferred of it.

use tensorlint_formats::{Document, Source, TextFix};

use crate::{Cancelled, Control, Diagnostic, Inference, Options, Repair, checks};

/// One version of a document, analysed. Cloning is cheap, and gives an independent snapshot.
#[derive(Clone)]
pub struct Analysis {
    document: Document,
    options: Options,
    /// One for each of the document's sources.
    inferences: Vec<Inference>,
}

impl Analysis {
    /// Analyses `document` afresh.
    pub fn new(document: Document, options: &Options) -> Analysis {
        let mut analysis = Analysis::pending(document.clone());
        // Nothing else holds the flag that cancels.
        let _ = analysis.update(document, options, &mut Control::default());
        analysis
    }

    /// An analysis that has yet to be given its first [`Analysis::update`].
    pub fn pending(document: Document) -> Analysis {
        Analysis { document, options: Options::default(), inferences: Vec::new() }
    }

    /// Moves on to an edited version of the document, or to other options, at the cost of what they change.
    /// If it is cancelled, read nothing until another update has finished; that one carries on from here.
    pub fn update(&mut self, document: Document, options: &Options, control: &mut Control) -> Result<(), Cancelled> {
        (self.document, self.options) = (document, options.clone());
        self.inferences.resize(self.document.sources().count(), Inference::default());
        let mut models = self.inferences.iter_mut().zip(self.document.sources());
        models.try_for_each(|(inference, source)| inference.update(source.model(), options, control))
    }

    pub fn document(&self) -> &Document {
        &self.document
    }

    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Each model in the document, with its facts.
    pub fn models(&self) -> impl Iterator<Item = (&dyn Source, &Inference)> {
        self.document.sources().zip(&self.inferences)
    }

    /// Every diagnostic, in the order of the file.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        let each = |(index, (source, inference))| checks::diagnostics(index, source, inference);
        let mut diagnostics: Vec<_> = self.models().enumerate().flat_map(each).collect();
        diagnostics.sort_by_key(|diagnostic| diagnostic.range.start);
        diagnostics
    }

    /// The fixes for one of [`Analysis::diagnostics`], the preferred one first.
    pub fn fixes(&self, diagnostic: &Diagnostic) -> Vec<TextFix> {
        let spell = |repair: &Repair| match repair {
            Repair::Text(fix) => Some(fix.clone()),
            Repair::Graph { title, safe, edits } => {
                let edits = self.document.sources().nth(diagnostic.source)?.spell(edits)?;
                Some(TextFix { title: title.clone(), safe: *safe, edits })
            }
        };
        diagnostic.repairs.iter().filter_map(spell).collect()
    }

    /// Applies fixes until none is left: the safe ones, or all. Gives the result, and the title of each fix applied.
    pub fn fix_all(&self, allow_unsafe: bool) -> (Analysis, Vec<String>) {
        let (mut fixed, mut applied) = (self.clone(), Vec::new());
        while applied.len() < 1000 {
            let allowed = |diagnostic| fixed.fixes(diagnostic).into_iter().find(|fix| fix.safe || allow_unsafe);
            let Some(fix) = fixed.diagnostics().iter().find_map(allowed) else { break };
            let mut document = fixed.document.clone();
            document.apply(&fix.edits);
            let _ = fixed.update(document, &self.options, &mut Control::default());
            applied.push(fix.title);
        }
        (fixed, applied)
    }
}
