//! PyTorch's `.pt2` archives, as `torch.export.save` writes them: a zip file with a JSON graph and raw weights.
//!
//! The graph is printed much as `print(program)` would, and that text is read like any other. A weight is a statement
//! that says where in the archive its elements are. The members that are pickles are never opened.

mod container;
mod print;
mod schema;
mod sizes;
mod spelling;
mod weights;

use std::path::Path;

use serde::de::Deserialize;

use self::container::Container;
use self::print::{Printed, Stored};
pub(super) use self::weights::Weights;
use crate::origins::Recorded;

/// The most bytes of JSON in one archive. The largest models take a tenth of that.
const MOST_JSON: u64 = 256 << 20;

/// Whether a file that is found in a folder is worth reading. A compiled model has the same extension.
pub(crate) fn holds_a_program(path: &Path) -> bool {
    Container::open(path).is_ok_and(|container| !programs(&container).is_empty())
}

/// The text of the archive at `path`. An error goes on from "cannot read FILE: ".
pub(crate) fn view(path: &Path) -> Result<String, String> {
    Ok(printed(path)?.text)
}

/// Where each value of that text came from.
pub(crate) fn origins(path: &Path) -> Option<Recorded> {
    Some(printed(path).ok()?.origins)
}

fn printed(path: &Path) -> Result<Printed, String> {
    let container = Container::open(path)?;
    let names = programs(&container);
    if names.is_empty() {
        return Err(why_no_program(&container).into());
    }
    let mut reader = JsonReader { container: &container, bytes_left: MOST_JSON };
    if container.has("byteorder") && reader.bytes("byteorder")?.starts_with(b"big") {
        return Err("it was saved on a big-endian machine, and such weights are not read".into());
    }
    let (file, mut printed) = (path.file_name().unwrap_or_default().to_string_lossy(), Printed::default());
    for name in names {
        let member = format!("models/{name}.json");
        let json = reader.bytes(&member)?;
        let stored = Stored {
            file: &file,
            weights: reader.listing("weights", &name)?,
            constants: reader.listing("constants", &name)?,
        };
        let program: schema::Program<'_> = parse(&member, &json)?;
        if program.schema_version.major != schema::MAJOR_VERSION {
            let (found, known) = (program.schema_version.major, schema::MAJOR_VERSION);
            return Err(format!("its graph has schema version {found}, and this release reads version {known}"));
        }
        print::program(&program, &stored, &mut printed).map_err(|why| format!("its {member} {why}"))?;
    }
    container.verify()?;
    Ok(printed)
}

/// The names of the programs. The one that `torch.export.save` writes comes first.
fn programs(container: &Container) -> Vec<String> {
    let name_of = |member: &str| Some(member.strip_prefix("models/")?.strip_suffix(".json")?.to_owned());
    let mut names: Vec<String> = container.members().filter_map(name_of).collect();
    names.sort_by_key(|name| (name != "model", name.clone()));
    names
}

fn why_no_program(container: &Container) -> &'static str {
    let has = |part: &str| container.members().any(|member| member.contains(part));
    if has("serialized_exported_program.json") {
        "PyTorch 2.7 or earlier saved it, and pickled its weights, which are never loaded; save it with 2.9 or later"
    } else if has("data/aotinductor/") {
        "it holds only compiled code; save the exported program with `torch.export.save`"
    } else if has("data.pkl") {
        "it is a checkpoint or TorchScript, which are pickles and never loaded; save it with `torch.export.save`"
    } else {
        "it is a zip archive with no exported program in it"
    }
}

struct JsonReader<'a> {
    container: &'a Container,
    bytes_left: u64,
}

impl JsonReader<'_> {
    fn bytes(&mut self, member: &str) -> Result<Vec<u8>, String> {
        let bytes = self.container.read_whole(member, self.bytes_left)?;
        let bytes = bytes.ok_or("it holds more than 256 MiB of JSON, the limit")?;
        self.bytes_left -= bytes.len() as u64;
        Ok(bytes)
    }

    /// Where the tensors of one `kind` are. PyTorch 2.8 pickles them all, and has no such list.
    fn listing(&mut self, kind: &str, program: &str) -> Result<schema::Listing, String> {
        let member = format!("data/{kind}/{program}_{kind}_config.json");
        if self.container.has(&member) { parse(&member, &self.bytes(&member)?) } else { Ok(schema::Listing::default()) }
    }
}

fn parse<'a, T: Deserialize<'a>>(member: &str, json: &'a [u8]) -> Result<T, String> {
    serde_json::from_slice(json).map_err(|error| format!("its {member} is damaged: {error}"))
}
