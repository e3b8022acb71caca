//! Finding a tensor in a binary model by its checksum, for the references in an editor's view.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use tensorlint_graph::{DType, Literal, Tensor};

use super::read::read_model;
use super::tensor::{Stored, read_sparse, read_tensor};
use crate::external::{self, Checksum};
use crate::mapped::{Mapped, Stamp};

/// How many models' indexes are kept.
const KEPT: usize = 8;

/// Where a model's tensors are. It holds no part of the file, which another program may be about to rewrite.
struct Index {
    path: PathBuf,
    stamp: Stamp,
    tensors: Vec<Indexed>,
}

struct Indexed {
    dtype: DType,
    count: usize,
    sparse: bool,
    message: Range<usize>,
    checksum: OnceLock<Option<Checksum>>,
}

static INDEXES: Mutex<Vec<Arc<Index>>> = Mutex::new(Vec::new());

/// The tensor with this checksum in the model at `path`. Only tensors of the same type and size are hashed, once.
pub fn find_tensor(path: &Path, checksum: Checksum, dtype: DType, shape: &[usize]) -> Option<Arc<Literal>> {
    let (index, count) = (index(path)?, Tensor::count(shape)?);
    let read = |tensor: &Indexed| {
        let part = Mapped::open_part(path, tensor.message.clone()).ok().filter(|part| part.stamp == index.stamp)?;
        let message = part.bytes.clone();
        let literal = if tensor.sparse { read_sparse(message, path.parent()) } else { read_tensor(message, None) };
        Some((literal.ok()?, part))
    };
    let compute = |tensor| {
        let (literal, part) = read(tensor)?;
        Some(Stored::of(&literal)?.checksum(dtype, &literal.shape, &|bytes| part.digest(bytes)))
    };
    let mut alike = index.tensors.iter().filter(|tensor| tensor.dtype == dtype && tensor.count == count);
    let found = alike.find(|&tensor| match checksum {
        Checksum::Position(offset) => tensor.message.start as u64 == offset.0,
        _ => *tensor.checksum.get_or_init(|| compute(tensor)) == Some(checksum),
    })?;
    Some(read(found)?.0)
}

fn index(path: &Path) -> Option<Arc<Index>> {
    let stamp = Stamp::of(path).ok()?;
    let indexes = || INDEXES.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(index) = indexes().iter().find(|index| index.path == path && index.stamp == stamp) {
        return Some(index.clone());
    }
    // The lock is not held here: reading uses the thread pool, whose other jobs may look up tensors too.
    let file = Mapped::open(path).ok()?;
    let model = read_model(&file.bytes, &file, None).ok()?.model;
    let tensors = external::uses(&model).into_iter().filter_map(|used| {
        let (literal, stored) = (used.literal, Stored::of(used.literal)?);
        let (message, checksum) = (file.range_of(&stored.message)?, OnceLock::new());
        Some(Indexed { dtype: literal.dtype, count: literal.count(), sparse: stored.is_sparse(), message, checksum })
    });
    let index = Arc::new(Index { path: path.to_owned(), stamp: file.stamp, tensors: tensors.collect() });
    let mut indexes = indexes();
    indexes.retain(|other| other.path != path);
    indexes.insert(0, index.clone());
    indexes.truncate(KEPT);
    Some(index)
}
