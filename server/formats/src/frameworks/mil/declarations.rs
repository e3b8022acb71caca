//! Names and their types: `%x: (1, 3, fp32)(Tensor), %n: (int32)*(Scalar)`.

use std::ops::Range;

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Dialect, Type};

use crate::frameworks::pieces::{Printed, Spanned};

const KINDS: [&str; 4] = ["(Tensor)", "(Scalar)", "(State)", "(List)"];

pub(super) struct Declaration<'t> {
    /// Without its `%`, which its range includes.
    pub name: Spanned<&'t str>,
    /// `None` if it could not be read.
    pub printed: Option<Printed>,
}

/// The length of the name that `text` starts with. Converters keep any character that their source had in a name.
pub(super) fn name_length(text: &str) -> usize {
    let end = text.find(|letter: char| letter.is_whitespace() || matches!(letter, ',' | ')' | '('));
    text[..end.unwrap_or(text.len())].trim_end_matches(':').len()
}

/// The declarations in `range` of `text`.
pub(super) fn declarations(text: &str, range: Range<usize>) -> Vec<Declaration<'_>> {
    let mut pieces = text[range.clone()].split('%');
    let mut start = range.start + pieces.next().map_or(0, str::len);
    let declaration = |piece| {
        let (name, rest) = str::split_at(piece, name_length(piece));
        let name = Spanned::new(name, start..start + 1 + name.len());
        start += 1 + piece.len();
        let written = rest.strip_prefix(':').map(str::trim_start);
        let printed =
            written.and_then(|written| printed(written.trim_end().trim_end_matches(','), start - written.len()));
        Declaration { name, printed }
    };
    pieces.map(declaration).filter(|declaration| !declaration.name.value.is_empty()).collect()
}

fn printed(written: &str, start: usize) -> Option<Printed> {
    let mut printed = Printed { range: start..start + written.len(), ..Printed::default() };
    let shape = KINDS.iter().find_map(|kind| written.strip_suffix(kind))?.trim_end_matches(['*', '^']);
    if shape.starts_with("List[") {
        return Some(printed);
    }
    let mut entries = entries(shape.strip_prefix('(')?.strip_suffix(')')?, start + 1);
    let dtype = entries.pop().map(|last| last.value).filter(|last| !last.starts_with(char::is_numeric))?;
    // `*is3` stands for any number of axes.
    let has_rank = entries.iter().all(|entry| !entry.value.starts_with('*'));
    let dims = has_rank.then(|| entries.iter().map(|entry| dim(entry.value)).collect());
    printed.ty = Type::tensor(named_dtype(dtype), dims);
    printed.dims = entries.into_iter().map(|entry| entry.range).collect();
    Some(printed)
}

/// What stands between the commas that are outside all brackets.
fn entries(list: &str, mut start: usize) -> Vec<Spanned<&str>> {
    let mut depth = 0i64;
    let is_separator = |letter| {
        depth += i64::from(letter == '(') - i64::from(letter == ')');
        letter == ',' && depth == 0
    };
    let entry = |piece| {
        start += str::len(piece) + 1;
        let (from, entry) = (start - 1 - piece.trim_start().len(), piece.trim());
        Spanned::new(entry, from..from + entry.len())
    };
    list.split(is_separator).map(entry).collect()
}

/// Sizes are SymPy expressions, in which `/` is exact: `floor(is0/2)` and `is0/2` both round down.
fn dim(written: &str) -> Dim {
    let number = ["np.int32(", "np.int64("].iter().find_map(|width| written.strip_prefix(width)?.strip_suffix(')'));
    let is_quotient = written.matches('/').count() == 1 && !written.contains(['+', '-']);
    match written.strip_prefix("floor").unwrap_or(written) {
        quotient if is_quotient => Dim::parse(&quotient.replace('/', "//")),
        _ => Dim::parse(number.unwrap_or(written)),
    }
    .unwrap_or_default()
}

/// Version 4 of coremltools spells `int8` as `i8`.
fn named_dtype(name: &str) -> Option<DType> {
    let short = || Dialect::OpenVino.dtype_named(name).filter(|dtype| dtype.is_integer());
    Dialect::CoreMl.dtype_named(name).or_else(short)
}
