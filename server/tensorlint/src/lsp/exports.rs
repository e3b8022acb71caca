//! The thread that finds the export of each open Python module, analyses it, and notices the next one.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Weak};
use std::time::{Duration, SystemTime};

use serde_json::json;
use tensorlint_analysis::{Control, Options};
use tensorlint_formats::origins::python::Outline;
use tensorlint_formats::origins::{RecordedFile, common_ending, files_in};
use tensorlint_ide::exports::Export;
use tensorlint_jobs::Opened;
use tensorlint_jobs::workspace::{LARGEST_MODULE, LocalFile, Workspace, with_code};

use super::open_file::OpenFile;
use super::session::Session;
use super::settings::Choice;
use super::{log, panics};
use crate::STACK_BYTES;

const POLL: Duration = Duration::from_secs(1);

/// A file as it was when it was last looked at.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Version {
    modified: SystemTime,
    length: u64,
    pub(super) path: PathBuf,
}

impl Version {
    pub(super) fn of(path: &Path) -> Option<Version> {
        let found = path.metadata().ok()?;
        Some(Version { modified: found.modified().ok()?, length: found.len(), path: path.to_owned() })
    }
}

/// The exports that came from one module.
#[derive(Default)]
pub(super) struct Found {
    /// The newest first.
    pub(super) all: Vec<PathBuf>,
    pub(super) shown: Option<Shown>,
}

#[derive(Clone)]
pub(super) struct Shown {
    pub(super) version: Version,
    pub(super) recorded: RecordedFile,
    pub(super) export: Arc<Export>,
}

/// All that decides which export a module gets.
#[derive(PartialEq)]
struct Grounds {
    edits: u64,
    choice: Choice,
    /// The exports that name a file like this one, the newest first.
    candidates: Vec<Version>,
}

/// An export that is shown, and how it was analysed.
struct Analysed {
    version: Version,
    settings: Checking,
    export: Arc<Export>,
}

#[derive(PartialEq)]
struct Checking {
    options: Options,
    /// Whether it is spot-checked.
    probes: bool,
}

#[derive(Default)]
struct Finder {
    /// The Python files that each export names.
    recorded: HashMap<PathBuf, (Version, Vec<RecordedFile>)>,
    /// The last listing whose exports were all read.
    read: Vec<Weak<Workspace>>,
    grounds: Vec<(Weak<OpenFile>, Grounds)>,
    analysed: Vec<Analysed>,
}

/// Starts the thread. It looks at once when it is sent something, and ends with the session.
pub(super) fn start(session: Weak<Session>) -> Sender<()> {
    let (sender, receiver) = channel();
    let thread = std::thread::Builder::new().name("exports".into()).stack_size(STACK_BYTES);
    if let Err(error) = thread.spawn(move || run(&session, &receiver)) {
        log(format_args!("cannot start a thread to find exports: {error}"));
    }
    sender
}

fn run(session: &Weak<Session>, wakes: &Receiver<()>) {
    let mut finder = Finder::default();
    while wakes.recv_timeout(POLL) != Err(RecvTimeoutError::Disconnected) {
        wakes.try_iter().for_each(drop);
        let Some(session) = session.upgrade() else { return };
        let files = session.files();
        for file in &files {
            if let Err(message) = panics::catch(|| finder.look(&session, file)) {
                session.complain(&message);
            }
        }
        finder.grounds.retain(|(file, _)| file.strong_count() > 0);
        finder.read.retain(|workspace| workspace.strong_count() > 0);
        let shown: Vec<_> = files.iter().filter_map(|file| Some(file.exports().shown.clone()?.version)).collect();
        finder.analysed.retain(|analysed| shown.contains(&analysed.version));
    }
}

/// Any other file causes no look at the workspace.
fn may_be_exported(file: &OpenFile) -> bool {
    let revision = file.revision();
    *revision.may_be_exported.get_or_init(|| {
        if file.context.extension() != "py" || revision.text.len_bytes() > LARGEST_MODULE {
            return false;
        }
        let text = String::from(&revision.text);
        text.contains("def forward") || text.contains("import torch") || text.contains("from torch")
    })
}

impl Finder {
    fn look(&mut self, session: &Session, file: &Arc<OpenFile>) {
        let Some(path) = file.context.path.as_deref().filter(|_| may_be_exported(file)) else { return };
        let (workspace, choice) = (session.workspaces.around(path), session.settings().export_of(path));
        let grounds =
            Grounds { edits: file.revision().edits, candidates: self.candidates(&workspace, path, &choice), choice };
        let position = self.grounds.iter().position(|(other, _)| other.ptr_eq(&Arc::downgrade(file)));
        let earlier = position.map(|position| self.grounds.swap_remove(position).1);
        let before = file.exports();
        let is_settled = |shown: &Shown| self.find_analysed(session, &shown.version).is_some();
        let is_same = earlier.as_ref() == Some(&grounds) && before.shown.as_ref().is_none_or(is_settled);
        if is_same {
            self.grounds.push((Arc::downgrade(file), grounds));
            return;
        }
        let matches = self.matches(&workspace, file, path, &grounds);
        let chosen = matches.iter().find(|(version, _)| match &grounds.choice {
            Choice::Automatic => true,
            Choice::File(chosen) => version.path == *chosen,
            Choice::None => false,
        });
        self.grounds.push((Arc::downgrade(file), grounds));
        let show = |export: Option<Arc<Export>>| {
            let shown =
                chosen.cloned().zip(export).map(|((version, recorded), export)| Shown { version, recorded, export });
            let model = shown.as_ref().map(|shown| shown.version.path.clone());
            if file.set_exports(Found { all: matches.iter().map(|(it, _)| it.path.clone()).collect(), shown }) {
                session.output.notify("tensorlint/export", json!({"uri": file.uri, "model": model}));
            }
        };
        let export = chosen.and_then(|(version, _)| self.analyse(session, version, &|early| show(Some(early))));
        show(export);
    }

    fn candidates(&mut self, workspace: &Arc<Workspace>, module: &Path, choice: &Choice) -> Vec<Version> {
        if !self.read.iter().any(|read| read.ptr_eq(&Arc::downgrade(workspace))) {
            self.read.push(Arc::downgrade(workspace));
            workspace.exports.iter().for_each(|export| drop(self.read_again(export)));
        }
        let names_it = |export: &&PathBuf| {
            let files = self.recorded.get(*export).map_or(&[][..], |(_, files)| files);
            files.iter().any(|recorded| common_ending(&recorded.path, &module.to_string_lossy()) > 0)
        };
        let mut paths: Vec<PathBuf> = workspace.exports.iter().filter(names_it).cloned().collect();
        if let Choice::File(chosen) = choice
            && !paths.contains(chosen)
        {
            paths.push(chosen.clone());
        }
        let mut versions: Vec<Version> = paths.iter().filter_map(|path| self.read_again(path)).collect();
        versions.sort_by(|a, b| b.cmp(a));
        versions
    }

    /// Reads which files an export names, if it has changed.
    fn read_again(&mut self, export: &Path) -> Option<Version> {
        let version = Version::of(export).filter(|_| export.is_file())?;
        if self.recorded.get(export).is_none_or(|(read, _)| *read != version) {
            self.recorded.insert(export.to_owned(), (version.clone(), files_in(export)));
        }
        Some(version)
    }

    /// The candidates that came from this very module, each with the lines that it records of it.
    fn matches(
        &self,
        workspace: &Workspace,
        file: &OpenFile,
        module: &Path,
        grounds: &Grounds,
    ) -> Vec<(Version, RecordedFile)> {
        if grounds.candidates.is_empty() {
            return Vec::new();
        }
        let (text, before) = (String::from(&file.revision().text), file.exports());
        let (outline, ending) =
            (Outline::of(&text), |it: &RecordedFile| common_ending(&it.path, &module.to_string_lossy()));
        let mut matches = Vec::new();
        for version in &grounds.candidates {
            let is_chosen = grounds.choice == Choice::File(version.path.clone());
            let is_anothers = |recorded: &RecordedFile| {
                let namesakes = workspace.namesakes(recorded, &version.path, Some(module)).into_iter();
                let mut likelier = namesakes.take_while(|path| path != module);
                likelier.any(|path| LocalFile::read(path, recorded, &version.path).is_some())
            };
            let named = self.recorded[&version.path].1.iter().filter(|recorded| ending(recorded) > 0);
            let with_code = named.filter_map(|recorded| with_code(recorded, module, &version.path));
            // Where the code was taken from the module itself, that may have been saved since.
            let kept =
                before.shown.iter().filter(|shown| shown.version == *version).map(|shown| shown.recorded.clone());
            let own = with_code
                .chain(kept)
                .filter(|it| !it.place(&text, &outline).is_empty() && (is_chosen || !is_anothers(it)));
            matches.extend(own.max_by_key(ending).map(|recorded| (version.clone(), recorded)));
        }
        matches
    }

    fn find_analysed(&self, session: &Session, version: &Version) -> Option<Arc<Export>> {
        let settings = settings_for(session, &version.path);
        let analysed = self.analysed.iter().find(|it| it.version == *version && it.settings == settings)?;
        Some(analysed.export.clone())
    }

    /// `early` gets the export before its spot-checks. `None` if it cannot be read, as while it is being written.
    fn analyse(&mut self, session: &Session, version: &Version, early: &dyn Fn(Arc<Export>)) -> Option<Arc<Export>> {
        if let Some(export) = self.find_analysed(session, version) {
            return Some(export);
        }
        let settings = settings_for(session, &version.path);
        let mut opened = Opened::with_options(&version.path, &settings.options).ok()?;
        let mut export = Arc::new(Export::of(&opened.analysis));
        opened.file.verify().ok()?;
        if settings.probes {
            early(export.clone());
            opened.analysis.probe(&Control::default()).ok()?;
            export = Arc::new(Export::of(&opened.analysis));
            opened.file.verify().ok()?;
        }
        self.analysed.retain(|other| other.version.path != version.path);
        self.analysed.push(Analysed { version: version.clone(), settings, export: export.clone() });
        Some(export)
    }
}

fn settings_for(session: &Session, export: &Path) -> Checking {
    let plan = session.settings().plan(Some(export));
    Checking { options: plan.options, probes: plan.probes }
}
