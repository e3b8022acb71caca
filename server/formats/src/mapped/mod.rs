//! Files that may be too large to read: mapped into memory, and stamped so that a change can be noticed.

mod map;
mod standard_input;

use std::fs;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use bytes::Bytes;

use self::map::Map;
pub(crate) use self::map::verify_source_of;
pub use self::standard_input::is_standard_input;

/// Smaller files are read, which is as fast and immune to their being truncated meanwhile.
const MAPPED_FROM: u64 = 1 << 20;
/// How much of a mapped file is resident at once while it is streamed.
const STREAMED_CHUNK: usize = 4 << 20;
/// The most that the system maps at once around a byte that is read.
#[cfg(unix)]
const LARGEST_PAGE: usize = 2 << 20;

/// A file changed while it was being read, so nothing that was made of it counts.
#[derive(Debug, thiserror::Error)]
#[error("{} changed while it was being read; try again when the program that writes it has finished", .0.display())]
pub(crate) struct Changed(pub PathBuf);

impl From<Changed> for io::Error {
    fn from(changed: Changed) -> io::Error {
        io::Error::other(changed)
    }
}

impl From<Changed> for String {
    fn from(changed: Changed) -> String {
        changed.to_string()
    }
}

/// What changes when a file is written or replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stamp {
    pub length: u64,
    nanoseconds: u128,
}

impl Stamp {
    pub fn of(path: &Path) -> io::Result<Stamp> {
        if is_standard_input(path) {
            return Ok(Stamp { length: standard_input::contents()?.len() as u64, nanoseconds: 0 });
        }
        fs::metadata(path).map(|metadata| Stamp::from(&metadata))
    }

    /// Fails unless the file at `path` still has this stamp.
    pub fn verify(self, path: &Path) -> Result<(), Changed> {
        if Stamp::of(path).ok() == Some(self) { Ok(()) } else { Err(Changed(path.to_owned())) }
    }

    /// The stamp in a form that is the same in every process.
    pub fn bytes(self) -> Vec<u8> {
        [&self.length.to_le_bytes()[..], &self.nanoseconds.to_le_bytes()].concat()
    }
}

impl From<&fs::Metadata> for Stamp {
    fn from(metadata: &fs::Metadata) -> Stamp {
        let age = metadata.modified().ok().and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
        Stamp { length: metadata.len(), nanoseconds: age.map_or(0, |age| age.as_nanos()) }
    }
}

/// The contents of a regular file. Those of a large one change with the file: call [`Mapped::verify`] after reading.
#[derive(Clone)]
pub(crate) struct Mapped {
    pub bytes: Bytes,
    pub stamp: Stamp,
    map: Option<Arc<Map>>,
}

struct Shared(Arc<Map>);

impl AsRef<[u8]> for Shared {
    fn as_ref(&self) -> &[u8] {
        self.0.bytes()
    }
}

impl Mapped {
    pub fn open(path: &Path) -> io::Result<Mapped> {
        Mapped::open_part(path, 0..usize::MAX)
    }

    /// The part of a file that lies in `range`. No more than that is read, so each tensor costs only its own size.
    pub fn open_part(path: &Path, range: Range<usize>) -> io::Result<Mapped> {
        if is_standard_input(path) {
            let whole = standard_input::contents()?;
            let end = range.end.min(whole.len());
            return Ok(Mapped { bytes: whole.slice(range.start.min(end)..end), stamp: Stamp::of(path)?, map: None });
        }
        // Checked before opening, which on a named pipe would wait for a writer.
        if !fs::metadata(path)?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let mut file = fs::File::open(path)?;
        let stamp = Stamp::from(&file.metadata()?);
        let end = stamp.length.min(range.end as u64);
        let start = end.min(range.start as u64);
        // Windows cannot replace a file that is mapped, so there only what could not be a model is.
        if end - start < if cfg!(windows) { 1 << 31 } else { MAPPED_FROM } {
            let mut bytes = Vec::with_capacity((end - start) as usize);
            file.seek(SeekFrom::Start(start))?;
            file.take(end - start).read_to_end(&mut bytes)?;
            stamp.verify(path)?;
            return Ok(Mapped { bytes: bytes.into(), stamp, map: None });
        }
        let map = Arc::new(Map::new(&file, path.to_owned(), stamp)?);
        let whole = Bytes::from_owner(Shared(map.clone()));
        let bytes = whole.get(start as usize..end as usize).ok_or_else(|| Changed(path.to_owned()))?;
        Ok(Mapped { bytes: whole.slice_ref(bytes), stamp, map: Some(map) })
    }

    /// Fails if what has been read of `bytes` so far may not be what the file held when it was opened.
    pub fn verify(&self) -> Result<(), Changed> {
        match &self.map {
            Some(map) => map.verify(),
            None => Ok(()),
        }
    }

    /// Where `part` lies in the file, if it is a slice of it.
    pub fn range_of(&self, part: &[u8]) -> Option<Range<usize>> {
        let start = part.as_ptr().addr().checked_sub(self.bytes.as_ptr().addr())?;
        (start + part.len() <= self.bytes.len()).then(|| start..start + part.len())
    }

    /// Hands `bytes` to `take` in pieces. Those that lie in this file leave memory as soon as they are taken.
    pub fn stream(&self, bytes: &[u8], take: &mut dyn FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
        for chunk in bytes.chunks(STREAMED_CHUNK) {
            take(chunk)?;
            self.release(chunk);
        }
        Ok(())
    }

    /// Lets a large part of this file leave memory. Even one look at its first byte may have mapped megabytes of it.
    #[cfg_attr(not(unix), expect(unused_variables))]
    pub fn release(&self, part: &[u8]) {
        #[cfg(unix)]
        if part.len() >= 1 << 16
            && let Some(map) = self.map.as_ref().filter(|_| self.range_of(part).is_some())
        {
            let start = part.as_ptr().addr() - map.bytes().as_ptr().addr();
            map.release(start.saturating_sub(LARGEST_PAGE)..start + part.len());
        }
    }

    /// The digest of `bytes`, streamed.
    pub fn digest(&self, bytes: &[u8]) -> Digest {
        let mut hasher = blake3::Hasher::new();
        let _ = self.stream(bytes, &mut |chunk| {
            hasher.update(chunk);
            Ok(())
        });
        hasher.finalize().into()
    }
}

/// The first 64 bits of a BLAKE3 hash: enough to notice accidents, and short enough to read past.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Digest(pub u64);

impl Digest {
    pub fn of(bytes: &[u8]) -> Digest {
        blake3::hash(bytes).into()
    }

    pub fn parse(hex: &str) -> Option<Digest> {
        u64::from_str_radix(hex, 16).ok().filter(|_| hex.len() == 16).map(Digest)
    }
}

impl From<blake3::Hash> for Digest {
    fn from(hash: blake3::Hash) -> Digest {
        Digest(u64::from_be_bytes(hash.as_bytes().as_chunks().0[0]))
    }
}

impl std::fmt::Display for Digest {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}
