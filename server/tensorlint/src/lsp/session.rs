//! What lasts from `initialize` to `exit`: the client, its settings and its open files.

use std::collections::{HashMap, HashSet};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use serde_json::{Map, Value, json};
use tokio::runtime::Handle;
use tower_lsp::Client;
use tower_lsp::lsp_types::{ConfigurationItem, MessageType, TextDocumentItem, Url};

use super::capabilities::Abilities;
use super::open_file::OpenFile;
use super::settings::{self, Settings};
use super::wire::Output;
use super::workspaces::Workspaces;
use super::{exports, lock, log, worker};

/// What the client can be asked to request again.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Refresh {
    Diagnostics,
    Hints,
    Tokens,
}

#[derive(Default)]
struct Configured {
    initial: Map<String, Value>,
    settings: Arc<Settings>,
    /// Counts changes, so that a slow answer to `workspace/configuration` cannot undo a later one.
    changes: u64,
}

/// One client's state, shared by every thread.
pub(super) struct Session {
    /// tower-lsp panics if a request to the client is dropped before its answer, so each gets a task of its own.
    pub(super) client: Client,
    pub(super) output: Arc<Output>,
    pub(super) runtime: Handle,
    pub(super) workspaces: Workspaces,
    /// Wakes the thread that finds exports, which starts with the first Python module.
    export_finder: OnceLock<Sender<()>>,
    abilities: OnceLock<Abilities>,
    configured: Mutex<Configured>,
    files: Mutex<HashMap<Url, Arc<OpenFile>>>,
    complaints: Mutex<HashSet<String>>,
    /// The refreshes that are due and not yet sent.
    refreshes: Mutex<HashSet<Refresh>>,
}

impl Session {
    pub(super) fn new(client: Client, output: Arc<Output>) -> Session {
        let (abilities, configured, files, complaints, refreshes) = Default::default();
        let (workspaces, export_finder) = Default::default();
        Session {
            client,
            output,
            runtime: Handle::current(),
            workspaces,
            export_finder,
            abilities,
            configured,
            files,
            complaints,
            refreshes,
        }
    }

    pub(super) fn initialize(&self, abilities: Abilities, options: &Value) {
        let _ = self.abilities.set(abilities);
        lock(&self.configured).initial = settings::section(options);
    }

    pub(super) fn abilities(&self) -> Abilities {
        self.abilities.get().copied().unwrap_or_default()
    }

    pub(super) fn settings(&self) -> Arc<Settings> {
        lock(&self.configured).settings.clone()
    }

    pub(super) fn register(&self) {
        let (client, registrations) = (self.client.clone(), self.abilities().registrations());
        if !registrations.is_empty() {
            self.runtime.spawn(async move { client.register_capability(registrations).await });
        }
    }

    /// Takes the settings that the client sent. If it sent none, and can be asked, asks.
    pub(super) fn configure(self: &Arc<Self>, sent: &Value) {
        let keys = settings::section(sent);
        let asks = keys.is_empty() && self.abilities().has_configuration;
        let change = {
            let mut configured = lock(&self.configured);
            configured.changes += 1;
            configured.changes
        };
        if !asks || change == 1 {
            self.apply(keys, change);
        }
        if asks {
            let session = self.clone();
            self.runtime.spawn(async move {
                let item = ConfigurationItem { scope_uri: None, section: Some(settings::SECTION.into()) };
                if let Ok(answers) = session.client.configuration(vec![item]).await {
                    session.apply(answers.first().map(settings::section).unwrap_or_default(), change);
                }
            });
        }
    }

    fn apply(self: &Arc<Self>, keys: Map<String, Value>, change: u64) {
        let mut configured = lock(&self.configured);
        let mut merged = configured.initial.clone();
        merged.extend(keys.into_iter().filter(|(_, value)| !value.is_null()));
        let (settings, complaints) = Settings::read(&merged);
        if configured.changes != change {
            return;
        }
        let is_same = *configured.settings == settings;
        configured.settings = Arc::new(settings);
        drop(configured);
        complaints.iter().for_each(|complaint| self.complain(complaint));
        if !is_same {
            self.files().iter().for_each(|file| file.reconsider());
            if let Some(finder) = self.export_finder.get() {
                let _ = finder.send(());
            }
        }
    }

    /// Shows the user a warning, once.
    pub(super) fn complain(&self, complaint: &str) {
        if lock(&self.complaints).insert(complaint.into()) {
            log(format_args!("{complaint}"));
            let message = format!("tensorlint: {complaint}");
            self.output.notify("window/showMessage", json!({"type": MessageType::WARNING, "message": message}));
        }
    }

    /// Asks the client to request something again, if it can be asked. Calls in quick succession make one request.
    pub(super) fn refresh(self: &Arc<Self>, what: Refresh) {
        let abilities = self.abilities();
        let is_supported = match what {
            Refresh::Diagnostics => abilities.pulls_diagnostics && abilities.refreshes_diagnostics,
            Refresh::Hints => abilities.refreshes_hints,
            Refresh::Tokens => abilities.refreshes_tokens,
        };
        if is_supported && lock(&self.refreshes).insert(what) {
            let session = self.clone();
            self.runtime.spawn(async move {
                tokio::time::sleep(std::time::Duration::from_millis(20)).await;
                lock(&session.refreshes).remove(&what);
                match what {
                    Refresh::Diagnostics => session.client.workspace_diagnostic_refresh().await,
                    Refresh::Hints => session.client.inlay_hint_refresh().await,
                    Refresh::Tokens => session.client.semantic_tokens_refresh().await,
                }
            });
        }
    }

    pub(super) fn file(&self, uri: &Url) -> Option<Arc<OpenFile>> {
        lock(&self.files).get(uri).cloned()
    }

    pub(super) fn files(&self) -> Vec<Arc<OpenFile>> {
        lock(&self.files).values().cloned().collect()
    }

    /// Has the export of `file` looked for, if it is a Python module that may have one.
    fn find_export(self: &Arc<Self>, file: &OpenFile) {
        if file.context.extension() == "py" {
            let _ = self.export_finder.get_or_init(|| exports::start(Arc::downgrade(self))).send(());
        }
    }

    pub(super) fn open(self: &Arc<Self>, item: TextDocumentItem) {
        if let Some(replaced) = self.file(&item.uri) {
            replaced.close();
        }
        let session = Arc::downgrade(self);
        let file = Arc::new_cyclic(|file: &Weak<OpenFile>| {
            let file = file.clone();
            let start_worker = move || {
                if let Some((session, file)) = session.upgrade().zip(file.upgrade()) {
                    session.start_worker(&file);
                }
            };
            OpenFile::new(item, Box::new(start_worker))
        });
        lock(&self.files).insert(file.uri.clone(), file.clone());
        file.reconsider();
        self.find_export(&file);
    }

    fn start_worker(self: &Arc<Self>, file: &Arc<OpenFile>) {
        if let Err(error) = worker::start(self.clone(), file.clone()) {
            self.complain(&format!("cannot start a thread to analyse {}: {error}", file.uri));
            self.close(&file.uri);
        }
    }

    pub(super) fn close(&self, uri: &Url) {
        let Some(file) = lock(&self.files).remove(uri) else { return };
        file.close();
        if !self.abilities().pulls_diagnostics {
            self.output.notify("textDocument/publishDiagnostics", json!({"uri": uri, "diagnostics": []}));
        }
    }

    /// Stops all analysis.
    pub(super) fn shut_down(&self) {
        lock(&self.files).drain().for_each(|(_, file)| file.close());
    }
}
