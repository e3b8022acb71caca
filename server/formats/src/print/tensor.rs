//! Tensors and numbers.

use tensorlint_graph::{DType, Data, Literal, Tensor};

use super::Printer;

impl Printer<'_> {
    /// Without the tensor's name, which means nothing and which `onnx.parser` cannot read in quotes.
    pub(super) fn literal(&mut self, literal: &Literal) {
        self.ty(&literal.ty());
        let entries = self.entries(literal);
        self.push(if entries.is_some() { " = " } else { " " });
        self.entries_or_elements(entries, literal);
    }

    pub(super) fn data(&mut self, literal: &Literal) {
        self.entries_or_elements(self.entries(literal), literal);
    }

    fn entries(&self, literal: &Literal) -> Option<super::Entries> {
        (self.refer)(literal).or_else(|| literal.payload.external().map(<[_]>::to_vec))
    }

    fn entries_or_elements(&mut self, entries: Option<super::Entries>, literal: &Literal) {
        let Some(mut entries) = entries else {
            self.push("{");
            if let Ok(tensor) = literal.decode() {
                self.elements(&tensor);
            }
            return self.push("}");
        };
        if entries.is_empty() {
            entries.push(("location".into(), String::new()));
        }
        self.push("[");
        self.separated(entries, ", ", |printer, (key, value)| {
            printer.string(&key);
            printer.push(": ");
            printer.string(&value);
        });
        self.push("]");
    }

    fn elements(&mut self, tensor: &Tensor) {
        let dtype = tensor.dtype();
        match tensor.data() {
            _ if matches!(dtype.bits(), 2 | 4) => self.separated(tensor.to_raw().unwrap_or_default(), ", ", Self::show),
            Data::F32(items) if dtype.is_spelled_as_bits() => {
                self.separated(items, ", ", |printer, &value| printer.show(dtype.encode(value.into())));
            }
            Data::F32(items) => self.separated(items.iter().copied(), ", ", Self::float),
            Data::F64(items) => self.separated(items.iter().copied(), ", ", Self::double),
            Data::I8(_) | Data::I16(_) | Data::I32(_) | Data::I64(_) => {
                self.separated((0..tensor.len()).filter_map(|at| tensor.int(at)), ", ", Self::show);
            }
            Data::Str(items) => self.separated(items, ", ", |printer, text| printer.string(text)),
            Data::Complex(items) if dtype == DType::Complex64 => {
                self.separated(items.as_flattened(), ", ", |printer, &part| printer.float(part as f32));
            }
            Data::Complex(items) => self.separated(items.as_flattened().iter().copied(), ", ", Self::double),
        }
    }

    /// The fewest digits that read back the same, and never an integer literal.
    pub(super) fn float(&mut self, value: f32) {
        if value.is_nan() { self.push("nan") } else { self.show(format_args!("{value:?}")) }
    }

    fn double(&mut self, value: f64) {
        if value.is_nan() { self.push("nan") } else { self.show(format_args!("{value:?}")) }
    }
}
