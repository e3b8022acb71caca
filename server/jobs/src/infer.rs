//! The type of every value.

use std::collections::HashSet;

use globset::Glob;
use serde::Serialize;
use serde::ser::{SerializeMap, Serializer};
use serde_json::{Value as Json, json};
use tensorlint_analysis::{Analysis, Inference, Ranges};
use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Fact, Graph, Name, Type, Value, ValueRange, closest};

use crate::JobError;
use crate::inputs::required_inputs;

/// The types of one model. Its JSON form is public.
#[derive(Clone, Copy)]
pub struct Inferred<'a> {
    /// Where it starts, in a file that holds several.
    pub line: Option<usize>,
    pub inference: &'a Inference,
    /// If they are asked for.
    pub ranges: Option<&'a Ranges>,
    /// The only values to list, if not all are wanted.
    wanted: Option<&'a HashSet<Name>>,
    /// All the file's models, if there are several and this stands for the file.
    all: &'a [Inferred<'a>],
}

/// One for each model of the document. `ranges` is empty, or has an entry for each.
pub fn models<'a>(
    analysis: &'a Analysis,
    ranges: &'a [Ranges],
    wanted: Option<&'a HashSet<Name>>,
) -> Vec<Inferred<'a>> {
    let has_several = analysis.models().count() > 1;
    let mut models = Vec::new();
    for (source, inference) in analysis.models() {
        let line = has_several.then(|| analysis.document().text().byte_to_line(source.extent().start) + 1);
        models.push(Inferred { line, inference, ranges: ranges.get(models.len()), wanted, all: &[] });
    }
    models
}

/// The values of `graphs` that any of `patterns` names, in their order.
pub fn matching_values(graphs: &[&Graph], patterns: &[String]) -> Result<Vec<Name>, JobError> {
    let mut names: Vec<Name> = Vec::new();
    for graph in graphs {
        let weights = graph.locals.iter().filter(|decl| decl.data.is_some());
        names.extend(graph.inputs.iter().chain(weights).map(|decl| decl.name));
        names.extend(graph.nodes.iter().flat_map(|node| node.outputs.iter().copied()));
    }
    let mut chosen = HashSet::new();
    for pattern in patterns {
        // A name may hold what a glob gives a meaning to.
        let is_a_name = names.iter().any(|name| name.as_str() == pattern);
        let glob = Glob::new(pattern).ok().filter(|_| !is_a_name).map(|glob| glob.compile_matcher());
        let is_match =
            |name: &Name| glob.as_ref().map_or(name.as_str() == pattern, |glob| glob.is_match(name.as_str()));
        let found: Vec<Name> =
            names.iter().copied().filter(|it| !it.is_empty() && !it.is_inline() && is_match(it)).collect();
        if found.is_empty() {
            let meant = closest(pattern, names.iter().map(|name| name.as_str())).map(Name::new);
            return Err(JobError::NoSuchValue { pattern: Name::new(pattern), meant });
        }
        chosen.extend(found);
    }
    Ok(names.into_iter().filter(|name| chosen.remove(name)).collect())
}

impl<'a> Inferred<'a> {
    /// What stands for a whole file: its first model, with the list of all if there are more.
    pub fn of_file(models: &'a [Inferred<'a>]) -> Option<Inferred<'a>> {
        Some(Inferred { line: None, all: if models.len() > 1 { models } else { &[] }, ..*models.first()? })
    }

    /// Each value of the main graph, in the order of definition.
    pub fn values(&self) -> impl Iterator<Item = (Name, &'a Fact)> + use<'a> {
        let main = self.inference.main();
        let graph = main.graph();
        let initializers = graph.locals.iter().filter(|decl| decl.data.is_some());
        let declared = graph.inputs.iter().chain(initializers).map(|decl| decl.name);
        let (mut seen, wanted) = (HashSet::new(), self.wanted);
        let names = declared.chain(graph.nodes.iter().flat_map(|node| node.outputs.iter().copied()));
        names
            .filter(move |&name| {
                !name.is_inline() && wanted.is_none_or(|wanted| wanted.contains(&name)) && seen.insert(name)
            })
            .filter_map(move |name| Some((name, main.value(name)?.fact())))
    }

    /// The inputs that have no default.
    pub fn inputs(&self) -> Vec<Name> {
        required_inputs(&self.inference.model().graph).iter().map(|decl| decl.name).collect()
    }

    pub fn outputs(&self) -> Vec<Name> {
        self.inference.model().graph.outputs.iter().map(|decl| decl.name).collect()
    }

    /// What the elements of a value can be, if ranges are asked for and it is a tensor of numbers but no weight.
    pub fn range(&self, name: Name) -> Option<ValueRange> {
        let value = self.inference.main().value(name).filter(|it| !matches!(it.fact().value, Value::Stored(_)))?;
        self.ranges?.of(&value).or(value.fact().range())
    }

    /// A type as the model's own file spells it.
    pub fn type_name(&self, ty: &Type) -> String {
        self.inference.model().dialect.type_name(&self.inference.solved().shown(ty))
    }
}

/// The `values` object, written as it is made, since it may have a million members.
struct Values<'a>(Inferred<'a>);

impl Serialize for Values<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.values().map(|(name, fact)| {
            let mut described = describe(&self.0.inference.solved().shown(&fact.ty));
            if let Some(range) = self.0.range(name) {
                described["range"] = describe_range(range, fact.constant().is_some());
            }
            (name.as_str(), described)
        }))
    }
}

impl Serialize for Inferred<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        if let Some(line) = self.line {
            map.serialize_entry("line", &line)?;
        }
        for (key, names) in [("inputs", self.inputs()), ("outputs", self.outputs())] {
            map.serialize_entry(key, &names.into_iter().map(Name::as_str).collect::<Vec<_>>())?;
        }
        map.serialize_entry("values", &Values(*self))?;
        let requirements = self.inference.solved().described().to_vec();
        map.serialize_entry(
            "requirements",
            &requirements.iter().map(|requirement| &requirement.text).collect::<Vec<_>>(),
        )?;
        if !self.all.is_empty() {
            map.serialize_entry("models", self.all)?;
        }
        map.end()
    }
}

/// A number, an expression, or `null`.
pub(crate) fn describe_dim(dim: &Dim) -> Json {
    dim.as_i64().map_or_else(|| json!(dim.is_printable().then(|| dim.to_string())), Json::from)
}

pub(crate) fn describe(ty: &Type) -> Json {
    match ty {
        Type::Unknown | Type::Tensor(_) | Type::Sparse(_) => {
            let tensor = ty.innermost();
            let shape =
                tensor.and_then(|tensor| Some(tensor.shape.as_ref()?.iter().map(describe_dim).collect::<Vec<_>>()));
            json!({"type": ty.to_string(), "dtype": tensor.and_then(|tensor| tensor.dtype).map(DType::name), "shape": shape})
        }
        _ => json!({"type": ty.to_string()}),
    }
}

/// JSON has no infinity, so that is the text `inf` or `-inf`.
fn describe_range(range: ValueRange, is_exact: bool) -> Json {
    let bound = |bound: f64| if bound.is_finite() { json!(bound) } else { json!(bound.to_string()) };
    json!({
        "least": bound(range.least),
        "greatest": bound(range.greatest),
        "can_be_zero": range.can_be_zero,
        "can_be_nan": range.can_be_nan,
    "is_exact": is_exact,
    })
}
