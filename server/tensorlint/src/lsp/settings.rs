//! The editor's settings, and what they come to for one file on top of its `tensorlint.toml`.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};
use tensorlint_analysis::Options;
use tensorlint_formats::atomic::is_same_file;
use tensorlint_formats::parse_type;
use tensorlint_ide::HintOptions;
use tensorlint_jobs::settings::{self, Bindings, Config};
use tower_lsp::lsp_types::Url;

use super::open_file::path_of;
use super::real_inputs::InputsFile;
use super::reference::ReferenceFile;

/// The name of our section in the editor's settings.
pub(super) const SECTION: &str = "tensorlint";

/// What the user has set in the editor.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Settings {
    bindings: Bindings,
    kernels: Option<bool>,
    real_inputs: FilesByModel,
    references: FilesByModel,
    /// By the end of a Python module's path.
    exports: FilesByModel,
    pub(super) hints: HintOptions,
}

/// The end of a model's path, and a file that goes with it. An empty end suits every model.
#[derive(Clone, Debug, Default, PartialEq)]
struct FilesByModel(Vec<(PathBuf, PathBuf)>);

impl FilesByModel {
    /// `model` may be a URI too.
    fn add(&mut self, model: Option<&str>, file: &Value) -> Result<(), String> {
        let model = model.unwrap_or_default();
        let model = Url::parse(model).ok().and_then(|uri| path_of(&uri)).unwrap_or_else(|| model.into());
        self.0.push((model, file.as_str().ok_or("expected the name of a file")?.into()));
        Ok(())
    }

    /// The file for `model`, from its folder. An empty name stands for none.
    fn choice(&self, model: &Path) -> Choice {
        let suited = self.0.iter().filter(|(end, _)| model.ends_with(end));
        match suited.max_by_key(|(end, _)| end.components().count()) {
            None => Choice::Automatic,
            Some((_, file)) if file.as_os_str().is_empty() => Choice::None,
            Some((_, file)) => Choice::File(model.parent().unwrap_or(model).join(file)),
        }
    }

    fn choose(&self, model: &Path, configured: Option<PathBuf>) -> Option<PathBuf> {
        match self.choice(model) {
            Choice::Automatic => configured,
            Choice::File(file) => Some(file),
            Choice::None => None,
        }
    }
}

/// What the settings say of a file that goes with another.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Choice {
    Automatic,
    File(PathBuf),
    None,
}

/// How to analyse one file.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Plan {
    pub(super) options: Options,
    /// Whether to spot-check it when edits pause.
    pub(super) probes: bool,
    pub(super) real_inputs: Option<InputsFile>,
    pub(super) reference: Option<ReferenceFile>,
    /// Whether it gets no diagnostics.
    pub(super) is_excluded: bool,
    /// What is wrong with the configuration file, which is then left aside.
    pub(super) complaint: Option<String>,
}

/// Our keys in `sent`, whether or not they stand under the section's name.
pub(super) fn section(sent: &Value) -> Map<String, Value> {
    sent.get(SECTION).unwrap_or(sent).as_object().cloned().unwrap_or_default()
}

impl Settings {
    /// The settings that are valid, and a complaint about each that is not. Unknown keys are the editor plugin's.
    pub(super) fn read(keys: &Map<String, Value>) -> (Settings, Vec<String>) {
        let (mut settings, mut complaints) = (Settings::default(), Vec::new());
        for (key, value) in keys {
            // Lua has one empty table for both lists and maps.
            let entries: Vec<(Option<&str>, &Value)> = match value {
                Value::Null => continue,
                Value::Array(items) => items.iter().map(|item| (None, item)).collect(),
                Value::Object(fields) => fields.iter().map(|(name, field)| (Some(name.as_str()), field)).collect(),
                _ => vec![(None, value)],
            };
            for (name, value) in entries.into_iter().filter(|entry| !entry.1.is_null()) {
                if let Err(reason) = settings.set(key, name, value) {
                    let path = name.map_or(key.clone(), |name| format!("{key}.{name}"));
                    complaints.push(format!("the setting {SECTION}.{path} cannot be {value}: {reason}"));
                }
            }
        }
        (settings, complaints)
    }

    fn set(&mut self, key: &str, name: Option<&str>, value: &Value) -> Result<(), String> {
        let flag = || value.as_bool().ok_or("expected true or false");
        let size = || value.as_i64().filter(|&size| size >= 0).ok_or("expected a whole number, 0 or more");
        match (key, name) {
            ("targets", _) => {
                let target = settings::target(value.as_str().ok_or("expected a name")?);
                self.bindings.targets.push(target.map_err(|error| error.to_string())?);
            }
            ("dims", Some(name)) => self.bindings.dims.push((name.into(), size()?)),
            ("inputs", Some(name)) => {
                self.bindings
                    .inputs
                    .push((name.into(), parse_type(value.as_str().ok_or("expected a type in a string")?)?));
            }
            ("dims" | "inputs", None) => return Err("expected a map from names".into()),
            ("realInputs", model) => self.real_inputs.add(model, value)?,
            ("references", model) => self.references.add(model, value)?,
            ("exports", module) => self.exports.add(module, value)?,
            ("kernels", _) => self.kernels = Some(flag()?),
            ("hints", None) => (self.hints.types, self.hints.values) = (flag()?, flag()?),
            ("hints", Some("types")) => self.hints.types = flag()?,
            ("hints", Some("values")) => self.hints.values = flag()?,
            ("hints", Some("shortNames")) => self.hints.short_names = flag()?,
            ("hints", Some("atLineEnd")) => self.hints.at_line_end = flag()?,
            ("hints", Some("column")) => self.hints.column = size()? as usize,
            _ => {}
        }
        Ok(())
    }

    pub(super) fn export_of(&self, module: &Path) -> Choice {
        self.exports.choice(module)
    }

    /// How to analyse the file at `path`. Reads its configuration file.
    pub(super) fn plan(&self, path: Option<&Path>) -> Plan {
        let mut plan = Plan { probes: self.kernels != Some(false), ..Plan::default() };
        let (mut real_inputs, mut reference) = (None, None);
        match path.map(|path| (path, Config::discover(path))) {
            Some((path, Ok(config))) => {
                (plan.options, plan.is_excluded) = (config.options_for(path), config.is_excluded(path));
                (real_inputs, reference) = (config.real_inputs_for(path), config.reference_for(path));
            }
            Some((_, Err(error))) => plan.complaint = Some(error.to_string()),
            None => {}
        }
        let model = path.unwrap_or(Path::new(""));
        plan.real_inputs = self.real_inputs.choose(model, real_inputs).map(InputsFile::at);
        if let Some(reference) = self.references.choose(model, reference).filter(|it| !is_same_file(it, model)) {
            let options = Config::discover(&reference).map(|config| config.options_for(&reference)).unwrap_or_default();
            plan.reference = Some(ReferenceFile::at(reference, self.bindings.on_top_of(options)));
        }
        plan.options = self.bindings.on_top_of(plan.options);
        plan
    }
}
