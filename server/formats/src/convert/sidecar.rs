//! The file beside a converted text, which holds the weights and all else that the text does not show.
//!
//! Version 1 is: [`SIDECAR_MAGIC`], the version and a line feed, padded with zeros to 48 bytes; the lengths of the model and of
//! the manifest, as little-endian 64-bit integers; the original `ModelProto`, byte for byte; the manifest, as JSON; and
//! the raw data of each tensor that the model stores in another way, at multiples of 64 bytes. The text's references
//! are ordinary external data: offsets into this file.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tensorlint_graph::{Literal, Name};

use crate::atomic::folder_of;
use crate::external::{Checksum, Reference, folder};
use crate::mapped::{Digest, Mapped};
use crate::onnx_binary::Binary;
use crate::onnx_binary::tensor::Stored;
use crate::signatures::SIDECAR_MAGIC;

const VERSION: u32 = 1;
const LENGTHS_AT: usize = 48;
const MODEL_AT: usize = 64;
const ALIGNMENT: usize = 64;
/// The most elements of a sparse tensor that are also written densely, for programs that read the text.
const DENSE_COPY_ELEMENTS: usize = 1 << 24;
/// Begins the comment by which a text names its sidecar and the digest of all of it.
const MARK: &str = "# tensorlint sidecar: ";

#[derive(Default, Deserialize, Serialize)]
pub struct Manifest {
    /// The digest of each file that the model already kept tensors in.
    pub external_files: BTreeMap<String, String>,
}

/// What a written sidecar holds, and where.
#[derive(Default)]
pub struct Layout {
    /// Of the whole file, which does not depend on its name.
    pub digest: Digest,
    tensors: Vec<Placed>,
}

struct Placed {
    literal: Arc<Literal>,
    checksum: Checksum,
    offset: Option<u64>,
    length: Option<u64>,
}

impl Layout {
    /// The text of `binary` that goes with the sidecar, if that is called `name`.
    pub fn text(&self, binary: &Binary, name: &str) -> String {
        let entries = self.tensors.iter().map(|placed| {
            let Placed { checksum, offset, length, .. } = *placed;
            (&placed.literal, Reference { location: name, offset, length, checksum: Some(checksum) }.entries())
        });
        format!("{MARK}{} {}\n{}", serde_json::Value::from(name), self.digest, binary.print(entries))
    }
}

/// Writes the sidecar of `binary`.
pub fn write(binary: &Binary, manifest: &Manifest, out: &mut dyn Write) -> io::Result<Layout> {
    let mut out = Counted { out, hasher: blake3::Hasher::new(), length: 0 };
    let manifest = serde_json::to_vec(manifest)?;
    let mut head = format!("{SIDECAR_MAGIC}{VERSION}\n").into_bytes();
    head.resize(LENGTHS_AT, 0);
    head.extend([binary.bytes.len(), manifest.len()].iter().flat_map(|&length| (length as u64).to_le_bytes()));
    out.put(&head)?;
    binary.file.stream(&binary.bytes, &mut |chunk| out.put(chunk))?;
    out.put(&manifest)?;
    let mut tensors = Vec::new();
    for (checksum, literal) in binary.referred_tensors(true) {
        let mut placed = Placed { literal: literal.clone(), checksum, offset: None, length: None };
        if let Some(raw) = raw_data(&literal) {
            let within_model = raw.as_ptr().addr().checked_sub(binary.bytes.as_ptr().addr());
            let offset = match within_model.filter(|_| matches!(raw, Cow::Borrowed([_, ..]))) {
                Some(offset) => MODEL_AT + offset,
                None => out.append_aligned(&raw)?,
            };
            (placed.offset, placed.length) = (Some(offset as u64), Some(raw.len() as u64));
        }
        if let Some(stored) = Stored::of(&literal) {
            binary.file.release(&stored.message);
        }
        tensors.push(placed);
    }
    Ok(Layout { digest: out.hasher.finalize().into(), tensors })
}

fn raw_data(literal: &Literal) -> Option<Cow<'_, [u8]>> {
    match Stored::of(literal)? {
        stored if !stored.is_sparse() => stored.raw(literal.dtype, &literal.shape).ok(),
        _ if literal.count() <= DENSE_COPY_ELEMENTS => literal.decode().ok()?.to_raw().map(Cow::Owned),
        _ => None,
    }
}

struct Counted<'a> {
    out: &'a mut dyn Write,
    hasher: blake3::Hasher,
    length: usize,
}

impl Counted<'_> {
    fn put(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.hasher.update(bytes);
        self.length += bytes.len();
        self.out.write_all(bytes)
    }

    /// Returns the offset at which `bytes` went.
    fn append_aligned(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let offset = self.length.next_multiple_of(ALIGNMENT);
        self.put(&[0; ALIGNMENT][..offset - self.length])?;
        self.put(bytes).map(|()| offset)
    }
}

/// The name and digest of the sidecar that one of a text's opening comments names.
pub fn named_by(text: &str) -> Result<Option<(String, Digest)>, String> {
    let mut comments = text.lines().map(str::trim).take_while(|line| line.is_empty() || line.starts_with(['#', '/']));
    let Some(rest) = comments.find_map(|line| line.strip_prefix(MARK)) else { return Ok(None) };
    let named =
        rest.rsplit_once(' ').and_then(|(name, digest)| serde_json::from_str(name).ok().zip(Digest::parse(digest)));
    named.map(Some).ok_or_else(|| "the comment that names its sidecar has been altered".into())
}

/// A sidecar that was read.
pub struct Sidecar {
    pub path: PathBuf,
    /// The model that its text was converted from.
    pub model: Binary,
    pub manifest: Manifest,
}

/// The sidecar of the text at `path`, if it names one.
pub fn read(text: &str, path: &Path) -> Result<Option<Sidecar>, String> {
    let Some((name, digest)) = named_by(text)? else { return Ok(None) };
    let found = folder::find(folder_of(path), &name).map_err(|reason| {
        format!(
            "its sidecar {reason}. That file holds the weights and all else that the text does not show: put it beside \
             the text, or delete the comment that names it to do without"
        )
    })?;
    let failed = |reason: &str| format!("its sidecar {} {reason}", Name::new(&name).quoted_whole());
    let file = Mapped::open(&found).map_err(|error| failed(&format!("cannot be read: {error}")))?;
    let head = String::from_utf8_lossy(file.bytes.get(..LENGTHS_AT).unwrap_or_default()).into_owned();
    let version = head.strip_prefix(SIDECAR_MAGIC).and_then(|rest| rest.lines().next()?.parse::<u32>().ok());
    if let Some(version) = version.filter(|&version| version != VERSION) {
        return Err(failed(&format!("has format version {version}, which needs a newer tensorlint")));
    }
    let parts = split(&file).filter(|_| version.is_some() && file.digest(&file.bytes) == digest);
    let (model, manifest) =
        parts.ok_or_else(|| failed("has changed since the text was written, or belongs to another"))?;
    let binary = Binary::read_part(model, file, path).map_err(|reason| failed(&format!("is unreadable: {reason}")))?;
    Ok(Some(Sidecar { path: found, model: binary, manifest }))
}

fn split(file: &Mapped) -> Option<(bytes::Bytes, Manifest)> {
    let &[model, manifest] = file.bytes.get(LENGTHS_AT..MODEL_AT)?.as_chunks().0 else { return None };
    let mut rest = file.bytes.get(MODEL_AT..)?;
    let mut take = |length| rest.split_off(..usize::try_from(u64::from_le_bytes(length)).ok()?);
    Some((file.bytes.slice_ref(take(model)?), serde_json::from_slice(take(manifest)?).ok()?))
}
