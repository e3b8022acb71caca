//! Printed types, such as `"f32[2, s27]"` and `"Sym(2*s27)"`, and the ranges of their symbols.

use std::ops::Range;

use rustc_hash::FxHashMap;
use tensorlint_dims::{Bounds, Dim, Symbol};
use tensorlint_graph::{Dialect, Type};

use super::super::pieces::Printed;

/// The sizes that each symbol may take. PyTorch simplifies the printed dims for those.
#[derive(Default, PartialEq)]
pub(super) struct Ranges<'t>(FxHashMap<&'t str, Bounds>);

impl<'t> Ranges<'t> {
    /// From `Range constraints: {s27: VR[2, int_oo], s5: VR[1, 512]}`.
    pub fn read(text: &'t str) -> Ranges<'t> {
        // Of several programs in a log, there is no telling whose ranges are whose.
        let listed = text.split_once(super::RANGES_TITLE).map_or("", |(_, rest)| rest);
        let listed =
            if listed.contains(super::RANGES_TITLE) { "" } else { listed.split('}').next().unwrap_or_default() };
        let entry = |entry: &'t str| {
            let (name, range) = entry.trim_start_matches([',', ' ', '\n']).split_once(": VR[")?;
            let (lo, hi) = range.split_once(',')?;
            let (lo, hi) = (lo.trim().parse().unwrap_or(0).max(0), hi.trim().parse::<i64>().ok());
            hi.is_none_or(|hi| lo < hi).then_some((name, Bounds { lo: Some(lo), hi }))
        };
        Ranges(listed.split(']').filter_map(entry).collect())
    }

    /// An expression as SymPy prints it; unknown if it holds more than a dim can.
    pub fn dim(&self, text: &str) -> Dim {
        let dim = match text.parse::<i64>() {
            Ok(size) => return size.into(),
            Err(_) => Dim::parse(&text.replace("Max(", "max(").replace("Min(", "min(")).unwrap_or_default(),
        };
        dim.substitute(&|symbol| Some(Symbol::named_within(symbol.name(), *self.0.get(symbol.name())?).into()))
    }

    /// The type in the string at `range`, or why it is none. Strides and a device may follow the dims.
    pub fn printed(&self, text: &str, range: Range<usize>) -> Result<Printed, &'static str> {
        let mut printed = Printed { range: range.clone(), ..Printed::default() };
        let written = &text[range.clone()];
        if is_number(written) {
            printed.ty = Type::tensor(None, Vec::new());
            return Ok(printed);
        }
        let is_word = |word: &str| word.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
        let quoted = written.strip_prefix('"').and_then(|inner| inner.split_once('['));
        let Some((dtype, rest)) = quoted.filter(|(dtype, _)| is_word(dtype)) else { return Ok(printed) };
        let (inside, _) = rest.split_once(']').ok_or("this type lacks its closing `]`")?;
        let (mut start, mut depth) = (range.start + dtype.len() + 2, 0);
        let is_boundary = |character: char| {
            depth += i64::from(character == '(') - i64::from(character == ')');
            character == ',' && depth == 0
        };
        let mut dims = Vec::new();
        for part in inside.split(is_boundary).filter(|_| !inside.trim().is_empty()) {
            if part.trim().is_empty() {
                return Err("this type lacks a dim");
            }
            dims.push(self.dim(part.trim()));
            printed.dims.push(start + part.len() - part.trim_start().len()..start + part.trim_end().len());
            start += part.len() + 1;
        }
        printed.ty = Type::tensor(Dialect::Torch.dtype_named(dtype), dims);
        Ok(printed)
    }
}

/// Whether a printed type is that of a Python number, which promotes otherwise than a tensor of rank 0.
pub(super) fn is_number(printed: &str) -> bool {
    printed.starts_with("\"Sym(")
}
