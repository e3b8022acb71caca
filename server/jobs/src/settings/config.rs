//! `tensorlint.toml`: finding it, and what it says of a file.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use tensorlint_analysis::Options;

use super::config_file::{File, Section};

/// The name of a configuration file.
pub const FILE_NAME: &str = "tensorlint.toml";

/// Why a configuration file cannot be used.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{}:{line}:{column}: {message}", path.display())]
pub struct ConfigError {
    pub path: PathBuf,
    /// From 1.
    pub line: usize,
    /// In characters, from 1.
    pub column: usize,
    pub message: String,
}

/// The configuration in force for a folder.
#[derive(Default)]
pub struct Config {
    path: Option<PathBuf>,
    file: File,
}

impl Config {
    /// The nearest `tensorlint.toml` in or above the folder of `path`; the defaults if there is none.
    pub fn discover(path: &Path) -> Result<Config, ConfigError> {
        let found =
            absolute(path).ancestors().map(|folder| folder.join(FILE_NAME)).find(|candidate| candidate.is_file());
        let Some(path) = found else { return Ok(Config::default()) };
        let error = |line, column, message| ConfigError { path: path.clone(), line, column, message };
        let text = std::fs::read_to_string(&path).map_err(|cause| error(1, 1, format!("cannot read it: {cause}")))?;
        let file = File::parse(&text).map_err(|(offset, message)| {
            let before = text.get(..offset).unwrap_or_default();
            let column = before.chars().rev().take_while(|&character| character != '\n').count();
            error(before.matches('\n').count() + 1, column + 1, message)
        })?;
        Ok(Config { path: Some(path), file })
    }

    /// The file that this was read from.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// `path` as the patterns see it: from the configuration's folder.
    fn relative(&self, path: &Path) -> Option<PathBuf> {
        Some(absolute(path).strip_prefix(self.path()?.parent()?).ok()?.to_owned())
    }

    pub fn is_excluded(&self, path: &Path) -> bool {
        self.relative(path).is_some_and(|path| self.file.exclude.matches(&path))
    }

    /// The top level, then each override that matches `path`. Later ones win.
    fn sections_for(&self, path: &Path) -> impl Iterator<Item = &Section> {
        let path = self.relative(path).unwrap_or_default();
        let overrides = self.file.overrides.iter().filter(move |(paths, _)| paths.matches(&path));
        [&self.file.top].into_iter().chain(overrides.map(|(_, section)| section))
    }

    /// The file or folder with real inputs for the model at `path`.
    pub fn real_inputs_for(&self, path: &Path) -> Option<PathBuf> {
        self.file_for(path, |section| section.real_inputs.as_ref())
    }

    /// The model that the one at `path` should compute the same as.
    pub fn reference_for(&self, path: &Path) -> Option<PathBuf> {
        self.file_for(path, |section| section.reference.as_ref())
    }

    /// An empty name stands for none.
    fn file_for(&self, path: &Path, key: fn(&Section) -> Option<&PathBuf>) -> Option<PathBuf> {
        let named = self.sections_for(path).filter_map(key).last()?;
        Some(self.path()?.parent()?.join(named)).filter(|_| !named.as_os_str().is_empty())
    }

    pub fn options_for(&self, path: &Path) -> Options {
        let mut options = Options::default();
        for section in self.sections_for(path) {
            options.bounds.extend(section.bounds.clone());
            options.targets = section.targets.clone().unwrap_or(options.targets);
            options.dims.extend(section.dims.clone());
            Arc::make_mut(&mut options.inputs)
                .extend(section.inputs.iter().map(|(name, ty)| (*name, ty.clone().into())));
            options.severities.extend(section.severities.clone());
        }
        options
    }
}

/// `path` from the root, without `..`. Links are not followed: a model in a cache of links belongs to the folder of its link.
fn absolute(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in std::path::absolute(path).unwrap_or_else(|_| path.to_owned()).components() {
        if component != Component::ParentDir || !plain.pop() {
            plain.push(component);
        }
    }
    plain
}
