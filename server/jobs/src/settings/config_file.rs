//! The syntax of `tensorlint.toml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::Deserialize;
use tensorlint_analysis::diagnostics;
use tensorlint_formats::Severity;
use tensorlint_graph::{Code, Name, Type, closest};
use tensorlint_ops::Target;
use toml::Spanned;

/// The newest format that this release reads. A file without `version` has format 1.
const VERSION: i64 = 1;

/// A byte offset and what is wrong there.
type Refused = (usize, String);

/// The top level or an override, as written. One type serves both, so that an unknown key is refused in either.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    version: Option<Spanned<i64>>,
    targets: Option<Vec<Spanned<String>>>,
    #[serde(default)]
    dims: BTreeMap<String, Spanned<i64>>,
    #[serde(default)]
    inputs: BTreeMap<String, Spanned<String>>,
    #[serde(default)]
    bounds: BTreeMap<String, Spanned<Vec<f64>>>,
    real_inputs: Option<PathBuf>,
    reference: Option<PathBuf>,
    #[serde(default)]
    severity: BTreeMap<Spanned<String>, Spanned<String>>,
    exclude: Option<Spanned<Vec<Spanned<String>>>>,
    paths: Option<Spanned<Vec<Spanned<String>>>>,
    #[serde(default)]
    overrides: Vec<Spanned<Table>>,
}

#[derive(Default)]
pub struct File {
    pub top: Section,
    pub exclude: Patterns,
    pub overrides: Vec<(Patterns, Section)>,
}

/// What the top level and each override may set.
#[derive(Default)]
pub struct Section {
    pub targets: Option<Vec<Target>>,
    pub dims: BTreeMap<String, i64>,
    pub inputs: Vec<(Name, Type)>,
    pub bounds: BTreeMap<Name, (f64, f64)>,
    pub real_inputs: Option<PathBuf>,
    pub reference: Option<PathBuf>,
    pub severities: BTreeMap<Code, Option<Severity>>,
}

/// Globs over paths from the configuration's folder.
#[derive(Default)]
pub struct Patterns(GlobSet);

impl Patterns {
    /// As in `.gitignore`, a pattern without a slash matches at any depth.
    fn new(patterns: &[Spanned<String>]) -> Result<Patterns, Refused> {
        let mut set = GlobSetBuilder::new();
        for pattern in patterns {
            let text = pattern.get_ref().trim_end_matches('/');
            let text = if text.contains('/') {
                text.trim_start_matches("./").trim_start_matches('/').into()
            } else {
                format!("**/{text}")
            };
            set.add(at(
                pattern,
                GlobBuilder::new(&text).literal_separator(true).build().map_err(|error| error.to_string()),
            )?);
        }
        set.build().map(Patterns).map_err(|error| (0, error.to_string()))
    }

    /// Whether one matches `path` or a folder above it.
    pub fn matches(&self, path: &Path) -> bool {
        path.ancestors().any(|path| !path.as_os_str().is_empty() && self.0.is_match(path))
    }
}

fn at<T, U>(place: &Spanned<T>, result: Result<U, String>) -> Result<U, Refused> {
    result.map_err(|message| (place.span().start, message))
}

#[derive(Debug, thiserror::Error)]
#[error("unknown target {}; the targets are {}", .0.quoted_whole(), Target::all().map(Target::name).collect::<Vec<_>>().join(", "))]
pub struct UnknownTarget(Name);

/// The target called `name`.
pub fn target(name: &str) -> Result<Target, UnknownTarget> {
    Target::from_name(name).ok_or_else(|| UnknownTarget(Name::new(name)))
}

fn severity(name: &str) -> Result<Option<Severity>, String> {
    Ok(Some(match name {
        "error" => Severity::Error,
        "warning" => Severity::Warning,
        "info" => Severity::Info,
        "hint" => Severity::Hint,
        "off" => return Ok(None),
        _ => {
            return Err(format!(
                "unknown severity {}; use error, warning, info, hint or off",
                Name::new(name).quoted_whole()
            ));
        }
    }))
}

fn code(name: &str) -> Result<Code, String> {
    if let Some(definition) = diagnostics::find(name) {
        return Ok(definition.code);
    }
    let hint = match closest(name, diagnostics::ALL.iter().map(|known| known.code.name())) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => "`tensorlint explain` lists the codes".into(),
    };
    Err(format!("unknown code {}; {hint}", Name::new(name).quoted_whole()))
}

impl File {
    pub fn parse(text: &str) -> Result<File, Refused> {
        let refused = |error: toml::de::Error| {
            (error.span().map_or(0, |span| span.start), error.message().replace("field", "key"))
        };
        // A newer format may have keys that this one lacks, so its version is the thing to name.
        let version = text.parse::<toml::Table>().map_err(refused)?.get("version").and_then(toml::Value::as_integer);
        if let Some(version) = version.filter(|version| !(1..=VERSION).contains(version)) {
            return Err((
                0,
                format!("this is format version {version}, but this release of tensorlint reads up to {VERSION}"),
            ));
        }
        let top: Table = toml::from_str(text).map_err(refused)?;
        if let Some(paths) = &top.paths {
            return at(paths, Err("`paths` belongs in an [[overrides]] table".into()));
        }
        let mut overrides = Vec::new();
        for spanned in &top.overrides {
            let table = spanned.get_ref();
            if table.version.is_some() || table.exclude.is_some() || !table.overrides.is_empty() {
                return at(
                    spanned,
                    Err("an override takes only paths, targets, dims, inputs, bounds, real_inputs, reference and severity".into()),
                );
            }
            let paths = at(spanned, table.paths.as_ref().ok_or("an override needs `paths`".into()))?;
            overrides.push((Patterns::new(paths.get_ref())?, table.section()?));
        }
        let exclude = Patterns::new(top.exclude.as_ref().map_or(&[], |patterns| patterns.get_ref()))?;
        Ok(File { top: top.section()?, exclude, overrides })
    }
}

impl Table {
    fn section(&self) -> Result<Section, Refused> {
        let mut section = Section::default();
        if let Some(names) = &self.targets {
            let mut targets = names
                .iter()
                .map(|name| at(name, target(name.get_ref()).map_err(|error| error.to_string())))
                .collect::<Result<Vec<_>, _>>()?;
            targets.sort();
            targets.dedup();
            section.targets = Some(targets);
        }
        for (name, size) in &self.dims {
            let checked = Some(*size.get_ref()).filter(|&size| size >= 0).ok_or("a size is 0 or more".into());
            section.dims.insert(name.clone(), at(size, checked)?);
        }
        for (name, ty) in &self.inputs {
            section.inputs.push((Name::new(name), at(ty, tensorlint_formats::parse_type(ty.get_ref()))?));
        }
        for (name, bounds) in &self.bounds {
            let pair = match bounds.get_ref()[..] {
                [least, greatest] if least <= greatest => Ok((least, greatest)),
                _ => Err("bounds are the least and then the greatest number, such as [0, 255] or [0, inf]".into()),
            };
            section.bounds.insert(Name::new(name), at(bounds, pair)?);
        }
        section.real_inputs.clone_from(&self.real_inputs);
        section.reference.clone_from(&self.reference);
        for (name, level) in &self.severity {
            section.severities.insert(at(name, code(name.get_ref()))?, at(level, severity(level.get_ref()))?);
        }
        Ok(section)
    }
}
