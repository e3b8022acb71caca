//! The statements of a view that stand for stored tensors:
//!
//! ```text
//! p_w: "f32[4, 3]" = archive.tensor("model.pt2", "data/weights/weight_0", offset = 8, strides = [1, 4])
//! p_q: "i8[4, 3]" = archive.pickled()
//! ```

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;
use tensorlint_graph::{DType, Literal, Name, Payload, Tensor, Type, Unavailable, limits};

use super::container::Container;
use super::spelling::unquoted;
use crate::external::folder;
use crate::frameworks::expression::{Expression, Form};

const PICKLED: &str = "the archive holds it as a pickle, which is never loaded; PyTorch 2.9 and later store plain \
    tensors without one";

/// The archives that one text refers to. Each is opened once, when its first weight is needed.
#[derive(Default)]
pub(in crate::frameworks::torch) struct Weights {
    folder: Option<PathBuf>,
    archives: FxHashMap<String, Arc<Archive>>,
}

struct Archive {
    folder: Option<PathBuf>,
    /// As external data has them, so that the file is watched for changes.
    entries: [(String, String); 1],
    container: OnceLock<Result<Container, Unavailable>>,
}

/// A tensor within a member. The offset and the strides count elements.
struct Archived {
    archive: Arc<Archive>,
    member: String,
    offset: usize,
    /// `None` for the usual order, row by row.
    strides: Option<Vec<usize>>,
}

impl Weights {
    pub fn beside(folder: Option<&Path>) -> Weights {
        Weights { folder: folder.map(Path::to_owned), archives: FxHashMap::default() }
    }

    /// The tensor of type `ty` that `value` stands for, if it is such a statement's.
    pub fn literal(&mut self, value: &Expression<'_>, ty: &Type) -> Option<Arc<Literal>> {
        let (function, _) = value.call().filter(|(function, _)| function.starts_with("archive."))?;
        let (dtype, shape) = (ty.dtype()?, ty.sizes()?);
        if function == "archive.pickled" {
            return Some(Literal::new(Name::EMPTY, dtype, shape, Unavailable::Absent(PICKLED.into())));
        }
        let (file, member) = (text(value.argument(0, "file")?)?, text(value.argument(1, "member")?)?);
        let offset = value.argument(2, "offset").map_or(Some(0), count)?;
        let strides = match value.argument(3, "strides").map(|strides| &strides.form) {
            Some(Form::Items(items)) if items.len() == shape.len() => {
                Some(items.iter().map(count).collect::<Option<_>>()?)
            }
            Some(_) => return None,
            None => None,
        };
        let archive = self.archives.entry(file.clone()).or_insert_with(|| {
            let entries = [("location".to_owned(), file)];
            Arc::new(Archive { folder: self.folder.clone(), entries, container: OnceLock::new() })
        });
        Some(Literal::new(Name::EMPTY, dtype, shape, Archived { archive: archive.clone(), member, offset, strides }))
    }
}

fn text(expression: &Expression<'_>) -> Option<String> {
    if let Form::Text(text) = expression.form { unquoted(text) } else { None }
}

fn count(expression: &Expression<'_>) -> Option<usize> {
    if let Form::Int(number) = expression.form { usize::try_from(number).ok() } else { None }
}

impl Archive {
    fn container(&self) -> Result<&Container, Unavailable> {
        let open = || {
            let base = self.folder.as_deref().ok_or_else(|| Unavailable::Absent("the text is in no folder".into()))?;
            Container::open(&folder::find(base, &self.entries[0].1)?).map_err(Unavailable::Absent)
        };
        self.container.get_or_init(open).as_ref().map_err(Clone::clone)
    }
}

impl Archived {
    /// `count` elements from the offset on.
    fn stretch(&self, dtype: DType, count: usize) -> Result<Tensor, Unavailable> {
        let too_large = || Unavailable::Invalid(format!("it spans more than {} elements, the limit", limits::ELEMENTS));
        let start = dtype.raw_length(self.offset).filter(|_| count <= limits::ELEMENTS).ok_or_else(too_large)?;
        let end = dtype.raw_length(count).and_then(|length| length.checked_add(start)).ok_or_else(too_large)?;
        let container = self.archive.container()?;
        let bytes = container.read_part(&self.member, start as u64..end as u64).map_err(Unavailable::Invalid)?;
        let tensor = Tensor::from_raw(dtype, &[count], &bytes);
        container.verify().map_err(Unavailable::Absent)?;
        tensor.ok_or_else(|| Unavailable::Invalid("its data does not fit its type".into()))
    }
}

impl Payload for Archived {
    fn decode(&self, dtype: DType, shape: &[usize]) -> Result<Tensor, Unavailable> {
        let count = Tensor::count(shape).unwrap_or(usize::MAX);
        if count == 0 {
            return Ok(Tensor::from_f64(dtype, shape, Vec::new()));
        }
        let Some(strides) = &self.strides else { return Ok(self.stretch(dtype, count)?.reshaped(shape)) };
        let reaches = shape.iter().zip(strides).map(|(size, stride)| (size - 1).saturating_mul(*stride));
        let stored = self.stretch(dtype, reaches.fold(1, usize::saturating_add))?;
        let mut positions = vec![0];
        for (&size, &stride) in shape.iter().zip(strides) {
            positions = positions.iter().flat_map(|start| (0..size).map(move |index| start + index * stride)).collect();
        }
        Ok(stored.pick(shape, &positions))
    }

    fn external(&self) -> Option<&[(String, String)]> {
        Some(&self.archive.entries)
    }
}

impl fmt::Debug for Archived {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} from element {}", self.member, self.offset)
    }
}
