//! One array in NumPy's `.npy` format.

use std::io::Read;
use std::sync::Arc;

use tensorlint_graph::{DType, Data, Name, Tensor, limits};

const MAGIC: &[u8] = b"\x93NUMPY";
const LONGEST_HEADER: usize = 1 << 16;
const MOST_BYTES: usize = 1 << 31;

/// Each numeric dtype that NumPy has, by its kind and its size in bytes.
const NUMERIC: [(DType, &str); 14] = [
    (DType::Bool, "b1"),
    (DType::Int8, "i1"),
    (DType::Int16, "i2"),
    (DType::Int32, "i4"),
    (DType::Int64, "i8"),
    (DType::Uint8, "u1"),
    (DType::Uint16, "u2"),
    (DType::Uint32, "u4"),
    (DType::Uint64, "u8"),
    (DType::Float16, "f2"),
    (DType::Float, "f4"),
    (DType::Double, "f8"),
    (DType::Complex64, "c8"),
    (DType::Complex128, "c16"),
];

fn numpy_code(dtype: DType) -> Option<&'static str> {
    NUMERIC.iter().find(|row| row.0 == dtype).map(|row| row.1)
}

/// Grows with what the reader really gives, so a length that lies costs nothing.
fn take(reader: &mut dyn Read, length: usize) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    reader.take(length as u64).read_to_end(&mut bytes).map_err(|error| format!("is damaged ({error})"))?;
    if bytes.len() == length { Ok(bytes) } else { Err("is truncated".into()) }
}

struct Header {
    descriptor: String,
    column_major: bool,
    shape: Vec<usize>,
}

impl Header {
    fn read(reader: &mut dyn Read) -> Result<Header, String> {
        let start = take(reader, MAGIC.len() + 2)?;
        let [major, _] = start.strip_prefix(MAGIC).unwrap_or_default() else {
            return Err("is not in the .npy format".into());
        };
        let length = take(reader, if *major == 1 { 2 } else { 4 })?;
        let length = length.iter().rev().fold(0, |length, &byte| length << 8 | usize::from(byte));
        let text = take(reader, length.min(LONGEST_HEADER))?;
        let header = Header::parse(&String::from_utf8_lossy(&text)).filter(|_| length <= LONGEST_HEADER);
        header.ok_or_else(|| "has a header that describes no plain array".into())
    }

    /// The header is a Python dictionary with three keys.
    fn parse(text: &str) -> Option<Header> {
        let text = text.replace('"', "'").replace(' ', "");
        let after = |key: &str| Some(text.split_once(key)?.1);
        let sizes = after("'shape':(")?.split_once(')')?.0.split_terminator(',');
        Some(Header {
            descriptor: after("'descr':'")?.split_once('\'')?.0.to_owned(),
            column_major: after("'fortran_order':")?.starts_with("True"),
            shape: sizes.map(|size| size.parse().ok()).collect::<Option<_>>()?,
        })
    }
}

/// Reads an array. An error goes on from "the array `x`".
pub fn read(reader: &mut dyn Read, declared: Option<DType>) -> Result<Tensor, String> {
    let Header { descriptor, column_major, shape } = Header::read(reader)?;
    let unsupported = || format!("has the dtype {}, which no ONNX tensor has", Name::new(&descriptor).quoted_whole());
    let code = descriptor.trim_start_matches(['<', '>', '|', '=']);
    if code.starts_with('O') {
        return Err("holds pickled Python objects, which are never loaded; save strings with `astype(str)`".into());
    }
    let (kind, size) = code.split_at_checked(1).ok_or_else(unsupported)?;
    let size = size.parse::<usize>().ok().filter(|&size| size > 0).ok_or_else(unsupported)?;
    let width = size.saturating_mul(if kind == "U" { 4 } else { 1 });
    let count = Tensor::count(&shape).filter(|&count| count <= limits::ELEMENTS && shape.len() <= limits::RANK);
    let count = count.filter(|&count| count.max(1).saturating_mul(width) <= MOST_BYTES).ok_or_else(|| {
        format!("is beyond the limits of {} axes, {} elements and 2 GiB", limits::RANK, limits::ELEMENTS)
    })?;
    let mut bytes = take(reader, count * width)?;
    // Reading to the end makes the archive verify its checksum.
    reader.take(1).read_to_end(&mut Vec::new()).map_err(|error| format!("is damaged ({error})"))?;
    if descriptor.starts_with('>') {
        let unit = match kind {
            "U" => 4,
            "c" => width.div_ceil(2),
            _ => width,
        };
        bytes.chunks_mut(unit).for_each(<[u8]>::reverse);
    }
    let narrow = declared.filter(|&dtype| dtype != DType::String && numpy_code(dtype).is_none());
    let tensor = match (NUMERIC.iter().find(|row| row.1 == code), narrow) {
        (Some(row), _) => Tensor::from_raw(row.0, &shape, &bytes).map(|wide| narrowed(wide, narrow)),
        _ if kind == "U" || kind == "S" => {
            Some(Tensor::new(DType::String, &shape, Data::Str(bytes.chunks(width).map(|x| string(x, kind)).collect())))
        }
        (_, Some(dtype)) if dtype.bits() as usize == width * 8 => Tensor::from_raw(dtype, &shape, &bytes),
        (_, Some(dtype)) if width == 1 && dtype.bits() < 8 => Some(from_one_byte_each(dtype, &shape, &bytes)),
        _ => None,
    };
    tensor.map(|tensor| if column_major { to_row_major(&tensor) } else { tensor }).ok_or_else(unsupported)
}

fn string(bytes: &[u8], kind: &str) -> Arc<str> {
    let character = |&unit: &[u8; 4]| char::from_u32(u32::from_le_bytes(unit)).unwrap_or(char::REPLACEMENT_CHARACTER);
    let text: String = match kind {
        "U" => bytes.as_chunks().0.iter().map(character).collect(),
        _ => String::from_utf8_lossy(bytes).into_owned(),
    };
    text.trim_end_matches('\0').into()
}

fn from_one_byte_each(dtype: DType, shape: &[usize], bytes: &[u8]) -> Tensor {
    let patterns = bytes.iter().map(|&byte| byte & u8::MAX >> (8 - dtype.bits()));
    if dtype.is_float() {
        Tensor::from_f64(dtype, shape, patterns.map(|bits| dtype.decode(bits.into())).collect())
    } else {
        Tensor::from_i64(dtype, shape, patterns.map(i64::from).collect())
    }
}

/// `wide` in the narrow dtype, if that changes no element.
fn narrowed(wide: Tensor, narrow: Option<DType>) -> Tensor {
    let same = |(a, b): (&f64, &f64)| a == b || (a.is_nan() && b.is_nan());
    let converted = narrow.map(|dtype| Tensor::from_f64(dtype, wide.shape(), wide.to_f64().into_owned()));
    converted.filter(|converted| converted.to_f64().iter().zip(wide.to_f64().iter()).all(same)).unwrap_or(wide)
}

fn to_row_major(tensor: &Tensor) -> Tensor {
    let stored_at = |mut flat: usize| {
        tensor.shape().iter().rev().fold(0, |position, &size| {
            let index = flat % size;
            flat /= size;
            position * size + index
        })
    };
    tensor.pick(tensor.shape(), &(0..tensor.len()).map(stored_at).collect::<Vec<_>>())
}

/// An array in version 1 of the format.
pub fn write(tensor: &Tensor) -> Vec<u8> {
    let (code, data) = match (tensor.strings(), numpy_code(tensor.dtype())) {
        (Some(strings), _) => {
            let width = strings.iter().map(|text| text.chars().count()).max().unwrap_or(0).max(1);
            let units = strings.iter().flat_map(|text| text.chars().chain(std::iter::repeat('\0')).take(width));
            (format!("U{width}"), units.flat_map(|unit| u32::from(unit).to_le_bytes()).collect())
        }
        (_, Some(code)) => (code.to_owned(), tensor.to_raw().unwrap_or_default()),
        (_, None) => {
            let integer = if tensor.dtype().is_signed() { DType::Int8 } else { DType::Uint8 };
            let wide = if tensor.dtype().is_float() { DType::Float } else { integer };
            return write(&Tensor::from_f64(wide, tensor.shape(), tensor.to_f64().into_owned()));
        }
    };
    let sizes: String = tensor.shape().iter().map(|size| format!("{size},")).collect();
    let header = format!("{{'descr': '<{code}', 'fortran_order': False, 'shape': ({sizes}), }}");
    // The format asks that the data begin at a multiple of 64 bytes.
    let before = MAGIC.len() + 4;
    let header = format!("{header:width$}\n", width = (before + header.len() + 1).next_multiple_of(64) - before - 1);
    [MAGIC, &[1, 0], &(header.len() as u16).to_le_bytes(), header.as_bytes(), &data].concat()
}
