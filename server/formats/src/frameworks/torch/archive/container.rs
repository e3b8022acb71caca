//! The zip file of an archive. Its members are all in one folder, whose name does not matter.

use std::io::{self, Cursor, Read};
use std::ops::Range;
use std::path::Path;

use bytes::Bytes;
use tensorlint_graph::Name;
use zip::{CompressionMethod, ZipArchive};

use crate::mapped::Mapped;
use crate::signatures::what_it_is;

/// Every archive has this member, beside its folders.
const MARK: &str = "archive_format";

pub(super) struct Container {
    file: Mapped,
    zip: ZipArchive<Cursor<Bytes>>,
    /// What the name of each member starts with.
    root: String,
    /// Without that.
    members: Vec<String>,
}

impl Container {
    pub fn open(path: &Path) -> Result<Container, String> {
        let file = Mapped::open(path).map_err(|error| error.to_string())?;
        if let Some(what) = what_it_is(&file.bytes).filter(|_| !file.bytes.starts_with(b"PK")) {
            return Err(format!("it is {what}"));
        }
        let zip = ZipArchive::new(Cursor::new(file.bytes.clone()));
        let zip = zip.map_err(|error| format!("it is truncated, or not a PyTorch archive ({error})"))?;
        let mut members: Vec<String> = zip.file_names().filter_map(Result::ok).map(String::from).collect();
        let roots = members.iter().filter_map(|member| member.strip_suffix(MARK));
        let root = roots.filter(|root| root.ends_with('/')).min_by_key(|root| root.len()).unwrap_or("").to_owned();
        members = members.iter().filter_map(|member| member.strip_prefix(&root)).map(String::from).collect();
        Ok(Container { file, zip, root, members })
    }

    pub fn members(&self) -> impl Iterator<Item = &str> {
        self.members.iter().map(String::as_str)
    }

    pub fn has(&self, member: &str) -> bool {
        self.index_of(member).is_ok()
    }

    /// Fails if what was read so far may not be what the file held when it was opened.
    pub fn verify(&self) -> Result<(), String> {
        Ok(self.file.verify()?)
    }

    /// `None` if it has more than `most` bytes.
    pub fn read_whole(&self, member: &str, most: u64) -> Result<Option<Vec<u8>>, String> {
        let mut zip = self.zip.clone();
        let entry = zip.by_index(self.index_of(member)?).map_err(|error| damaged(member, error))?;
        if entry.size() > most {
            return Ok(None);
        }
        let mut bytes = Vec::new();
        entry.take(most + 1).read_to_end(&mut bytes).map_err(|error| damaged(member, error))?;
        Ok((bytes.len() as u64 <= most).then_some(bytes))
    }

    /// PyTorch compresses no weights, so this is mostly a part of the mapped file.
    pub fn read_part(&self, member: &str, part: Range<u64>) -> Result<Bytes, String> {
        let mut zip = self.zip.clone();
        let mut entry = zip.by_index(self.index_of(member)?).map_err(|error| damaged(member, error))?;
        let too_short = || format!("{} has fewer bytes than its tensor takes", Name::new(member).quoted_whole());
        if entry.size() == 0 {
            return Err("the archive was saved without them, as one of fake tensors is".into());
        } else if part.end > entry.size() {
            return Err(too_short());
        }
        if let Some(start) = entry.data_start().filter(|_| entry.compression() == CompressionMethod::Stored) {
            let [start, end] = [part.start, part.end].map(|offset| start.saturating_add(offset) as usize);
            return Ok(self.file.bytes.slice_ref(self.file.bytes.get(start..end).ok_or_else(too_short)?));
        }
        let mut bytes = Vec::new();
        io::copy(&mut entry.by_ref().take(part.start), &mut io::sink()).map_err(|error| damaged(member, error))?;
        entry.take(part.end - part.start).read_to_end(&mut bytes).map_err(|error| damaged(member, error))?;
        Ok(bytes.into())
    }

    fn index_of(&self, member: &str) -> Result<usize, String> {
        let index = self.zip.index_for_name(&format!("{}{member}", self.root));
        index.ok_or_else(|| format!("the archive has no {}", Name::new(member).quoted_whole()))
    }
}

fn damaged(member: &str, error: impl std::fmt::Display) -> String {
    format!("its {} is damaged: {error}", Name::new(member).quoted_whole())
}
