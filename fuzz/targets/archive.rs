//! The reader of PyTorch's `.pt2` archives, and the analysis of what it reads.
//!
//! An input is a whole archive, or else its JSON members, one on each line. Changes to those would not get past the
//! zip file's checksums.

#![no_main]

use std::io::{Cursor, Write};
use std::sync::LazyLock;

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use tempfile::TempDir;
use tensorlint_formats::load;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| tempfile::tempdir().expect("a temporary folder"));

const JSON_MEMBERS: [&str; 3] =
    ["models/model.json", "data/weights/model_weights_config.json", "data/constants/model_constants_config.json"];

fn zipped(lines: &[u8]) -> zip::result::ZipResult<Vec<u8>> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let mut add = |name: &str, bytes: &[u8]| -> zip::result::ZipResult<()> {
        let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        zip.start_file(format!("m/{name}"), options)?;
        Ok(zip.write_all(bytes)?)
    };
    add("archive_format", b"pt2")?;
    for (name, line) in JSON_MEMBERS.iter().zip(lines.split(|&byte| byte == b'\n')) {
        add(name, line)?;
    }
    for number in 0..7 {
        add(&format!("data/weights/weight_{number}"), &[0x3f; 512])?;
    }
    add("data/constants/tensor_0", &[0x3f; 512])?;
    Ok(zip.finish()?.into_inner())
}

fuzz_target!(|data: &[u8]| {
    let path = FOLDER.path().join("m.pt2");
    let archive = if data.starts_with(b"PK") { data.to_vec() } else { zipped(data).expect("a zip file in memory") };
    std::fs::write(&path, archive).expect("a writable folder");
    if let Ok(file) = load(&path) {
        let document = file.document().clone();
        tensorlint_fuzz::analyse(&document.text().to_string(), document);
    }
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    tensorlint_fuzz::mutate_text(data, size, max_size, seed)
});
