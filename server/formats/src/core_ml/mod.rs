//! Core ML's `.mlmodel` and `.mlpackage` files that hold an ML Program.
//!
//! The program is printed as MIL text, which is then read like any other. Its weights stay where they are, and the text
//! refers to them as external data. The text is only a view: nothing is written back.

mod print;
mod schema;
mod values;

use std::path::{Path, PathBuf};

use serde_json::Value as Json;

use self::schema::model;
use crate::atomic::folder_of;
use crate::external::folder;
use crate::mapped::Mapped;
use crate::signatures::what_it_is;

const NEURAL_NETWORKS: [u32; 3] = [model::NEURAL_NETWORK, model::NETWORK_CLASSIFIER, model::NETWORK_REGRESSOR];
const PIPELINES: [u32; 3] = [model::PIPELINE, model::PIPELINE_CLASSIFIER, model::PIPELINE_REGRESSOR];
/// The most bytes of a package's manifest.
const LONGEST_MANIFEST: usize = 1 << 20;

/// The file with the model's protobuf.
struct Specification {
    file: Mapped,
    /// The folder that the path which the user gave is in. The text's locations start from there.
    base: PathBuf,
    /// Where the file is, from `base`.
    location: String,
}

impl Specification {
    fn open(path: &Path) -> Result<Specification, String> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let base = folder_of(path).to_owned();
        if !path.is_dir() {
            let file = Mapped::open(path).map_err(|error| error.to_string())?;
            return Ok(Specification { file, base, location: name.into() });
        }
        let inner = format!("Data/{}", root_model(path)?);
        let found = folder::find(path, &inner).map_err(|why| format!("its model cannot be read: {why}"))?;
        let file = Mapped::open(&found).map_err(|error| format!("its model cannot be read: {error}"))?;
        Ok(Specification { file, base, location: format!("{name}/{inner}") })
    }

    fn program(&self) -> Result<&[u8], String> {
        let bytes = &self.file.bytes;
        if let Some(what) = what_it_is(bytes) {
            return Err(format!("it is {what}"));
        }
        for field in model::SCHEMA.read(bytes) {
            let field = field.map_err(|fault| format!("it is truncated, or not a Core ML model: {fault}"))?;
            if field.number == model::ML_PROGRAM {
                return Ok(field.bytes()?);
            } else if NEURAL_NETWORKS.contains(&field.number) {
                return Err("it holds a neural network of Core ML's older kind; convert the model with \
                    `convert_to=\"mlprogram\"`"
                    .into());
            } else if PIPELINES.contains(&field.number) {
                return Err("it holds a pipeline; check each of the models that it was made from".into());
            }
        }
        Err("it holds no ML Program, which is the only kind of Core ML model that tensorlint reads".into())
    }
}

/// Where a package's manifest says that its model is, within `Data`.
fn root_model(package: &Path) -> Result<String, String> {
    let path = folder::find(package, "Manifest.json").map_err(|why| format!("it is not a whole package: {why}"))?;
    let manifest = Mapped::open_part(&path, 0..LONGEST_MANIFEST).map_err(|error| error.to_string())?;
    let manifest: Json = serde_json::from_str(&crate::encoding::decode(&manifest.bytes).0)
        .map_err(|error| format!("its Manifest.json is damaged: {error}"))?;
    let root = manifest["rootModelIdentifier"].as_str().unwrap_or_default();
    let path = manifest["itemInfoEntries"][root]["path"].as_str();
    Ok(path.ok_or("its Manifest.json names no model")?.to_owned())
}

/// Whether a file that is found in a folder is worth reading. Most `.mlmodel` files are of the older kinds.
pub(crate) fn holds_a_program(path: &Path) -> bool {
    Specification::open(path).is_ok_and(|specification| specification.program().is_ok())
}

/// The MIL text of the model at `path`. An error goes on from "cannot read FILE: ".
pub(crate) fn view(path: &Path) -> Result<String, String> {
    let specification = Specification::open(path)?;
    let text = print::program(&specification, specification.program()?);
    specification.file.verify()?;
    text.map_err(|fault| format!("its ML Program cannot be read: {fault}"))
}

pub(crate) fn refuse_compiled(_: &Path) -> Result<String, String> {
    Err("it is a compiled Core ML model; check the .mlpackage that it was compiled from".into())
}
