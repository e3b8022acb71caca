//! The editor's settings, and what they come to for one file on top of its `tensorlint.toml`.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde_json::{Map, Value};
use tensorlint_analysis::Options;
use tensorlint_formats::parse_type;
use tensorlint_graph::{Name, Type};
use tensorlint_ide::HintOptions;
use tensorlint_ops::Target;

use crate::config::{self, Config};

/// The name of our section in the editor's settings.
pub(super) const SECTION: &str = "tensorlint";

/// What the user has set in the editor.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Settings {
    targets: Vec<Target>,
    dims: BTreeMap<String, i64>,
    inputs: Vec<(Name, Type)>,
    kernels: Option<bool>,
    pub(super) hints: HintOptions,
}

/// How to analyse one file.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Plan {
    pub(super) options: Options,
    /// Whether to spot-check it when edits pause.
    pub(super) probes: bool,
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
            ("targets", _) => self.targets.push(config::target(value.as_str().ok_or("expected a name")?)?),
            ("dims", Some(name)) => drop(self.dims.insert(name.into(), size()?)),
            ("inputs", Some(name)) => {
                self.inputs.push((name.into(), parse_type(value.as_str().ok_or("expected a type in a string")?)?));
            }
            ("dims" | "inputs", None) => return Err("expected a map from names".into()),
            ("kernels", _) => self.kernels = Some(flag()?),
            ("hints", None) => (self.hints.types, self.hints.values) = (flag()?, flag()?),
            ("hints", Some("types")) => self.hints.types = flag()?,
            ("hints", Some("values")) => self.hints.values = flag()?,
            ("hints", Some("shortNames")) => self.hints.short_names = flag()?,
            ("hints", Some("column")) => self.hints.column = size()? as usize,
            _ => {}
        }
        Ok(())
    }

    /// How to analyse the file at `path`. Reads its configuration file.
    pub(super) fn plan(&self, path: Option<&Path>) -> Plan {
        let mut plan = Plan { probes: self.kernels != Some(false), ..Plan::default() };
        match path.map(|path| (path, Config::discover(path))) {
            Some((path, Ok(config))) => {
                (plan.options, plan.is_excluded) = (config.options_for(path), config.is_excluded(path))
            }
            Some((_, Err(error))) => plan.complaint = Some(error.to_string()),
            None => {}
        }
        if !self.targets.is_empty() {
            plan.options.targets.clone_from(&self.targets);
        }
        plan.options.dims.extend(self.dims.clone());
        Arc::make_mut(&mut plan.options.inputs).extend(self.inputs.iter().map(|(name, ty)| (*name, ty.clone().into())));
        plan
    }
}
