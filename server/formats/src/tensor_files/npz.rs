//! NumPy's `.npz`: a zip archive with one array for each name.

use std::fs::File;
use std::io::{BufReader, Cursor, Write};
use std::path::{Path, PathBuf};

use tensorlint_graph::{DType, Name, Tensor};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::npy;
use crate::atomic::Staged;

/// The input that an array goes to, and that input's dtype.
pub type Destination = (Name, Option<DType>);

/// Reads the arrays for which `destination`, given the names of all and one's position, names an input.
///
/// NumPy has no bfloat16, float8 or int4. An array takes such a dtype if its input has it and the array holds its bit
/// patterns, as `ml_dtypes` saves them, or wider numbers that it can represent exactly.
pub fn read_npz(path: &Path, destination: &dyn Fn(&[Name], usize) -> Option<Destination>) -> Result<Arrays, String> {
    let failed = |reason: String| format!("cannot read {}: {reason}", path.display());
    let file = File::open(path).map_err(|error| failed(error.to_string()))?;
    let not_an_archive = |error| failed(format!("it is not a whole .npz archive ({error})"));
    let mut archive = ZipArchive::new(BufReader::new(file)).map_err(not_an_archive)?;
    let (mut members, mut names) = (Vec::new(), Vec::new());
    for index in 0..archive.len() {
        let member = archive.by_index_raw(index).map_err(not_an_archive)?;
        if let Some(name) = String::from_utf8_lossy(member.name_raw()).strip_suffix(".npy") {
            members.push(index);
            names.push(Name::new(name));
        }
    }
    let mut arrays = Arrays::default();
    for (position, (&index, &name)) in members.iter().zip(&names).enumerate() {
        let Some((input, dtype)) = destination(&names, position) else {
            arrays.unused.push(name);
            continue;
        };
        let tensor = npy::read(&mut archive.by_index(index).map_err(not_an_archive)?, dtype);
        let tensor = tensor.map_err(|reason| failed(format!("the array {} {reason}", name.quoted_whole())))?;
        arrays.by_input.push((input, tensor));
    }
    Ok(arrays)
}

/// What an archive holds.
#[derive(Default)]
pub struct Arrays {
    pub by_input: Vec<(Name, Tensor)>,
    /// The names of the arrays that go to no input. They are not read.
    pub unused: Vec<Name>,
}

/// Reads a file of one array, for an input of `dtype`.
pub fn read_npy(path: &Path, dtype: Option<DType>) -> Result<Tensor, String> {
    let failed = |reason: String| format!("cannot read {}: {reason}", path.display());
    let file = File::open(path).map_err(|error| failed(error.to_string()))?;
    npy::read(&mut BufReader::new(file), dtype).map_err(|reason| failed(format!("it {reason}")))
}

/// Stages the arrays, uncompressed, as a file derived from `sources`.
///
/// A dtype that NumPy lacks is widened to float32, int8 or uint8, which is exact.
pub fn stage_npz(path: &Path, arrays: &[(Name, Tensor)], sources: &[PathBuf]) -> Result<Staged, String> {
    let write = || -> std::io::Result<Staged> {
        let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
        for (index, (name, tensor)) in arrays.iter().enumerate() {
            // A graph may list one value as two outputs.
            if arrays[..index].iter().all(|earlier| earlier.0 != *name) {
                let bytes = npy::write(tensor);
                let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
                archive.start_file(format!("{name}.npy"), options.large_file(bytes.len() >= 1 << 31))?;
                archive.write_all(&bytes)?;
            }
        }
        let bytes = archive.finish()?.into_inner();
        Staged::derived(path, sources, &mut |out| out.write_all(&bytes))
    };
    write().map_err(|error| format!("cannot write {}: {error}", path.display()))
}
