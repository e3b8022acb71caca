//! Attributes and operand counts of the frameworks that have no schema here: each getter reports what it cannot read.

use std::ops::RangeInclusive;

use tensorlint_graph::{AttrValue, DType, Name};

use crate::{At, Cx, Inferred, code};

/// A type that an attribute can be read as.
pub(crate) trait Setting<'a>: Sized {
    /// For a message.
    const KIND: &'static str;

    fn read(value: &'a AttrValue) -> Option<Self>;
}

impl Setting<'_> for i64 {
    const KIND: &'static str = "a whole number";

    fn read(value: &AttrValue) -> Option<i64> {
        if let [value] = Vec::read(value)?[..] { Some(value) } else { None }
    }
}

impl Setting<'_> for bool {
    const KIND: &'static str = "true or false";

    fn read(value: &AttrValue) -> Option<bool> {
        i64::read(value).map(|value| value != 0)
    }
}

impl Setting<'_> for f32 {
    const KIND: &'static str = "a number";

    fn read(value: &AttrValue) -> Option<f32> {
        if let AttrValue::Float(value) = value { Some(*value) } else { i64::read(value).map(|value| value as f32) }
    }
}

impl Setting<'_> for Vec<i64> {
    const KIND: &'static str = "a list of whole numbers";

    fn read(value: &AttrValue) -> Option<Vec<i64>> {
        match value {
            AttrValue::Int(value) => Some(vec![*value]),
            AttrValue::Ints(values) => Some(values.to_vec()),
            _ => None,
        }
    }
}

impl<'a> Setting<'a> for &'a str {
    const KIND: &'static str = "a word";

    fn read(value: &'a AttrValue) -> Option<&'a str> {
        match value {
            AttrValue::String(text) => Some(text),
            AttrValue::Ints(values) if values.is_empty() => Some(""),
            _ => None,
        }
    }
}

/// The largest stride, dilation, pad or kernel size, so that no product of two overflows.
const LARGEST: i64 = 1 << 30;

impl<'a> Cx<'a> {
    /// Requires so many operands, and at most so many results.
    pub(crate) fn takes(&mut self, operands: RangeInclusive<usize>, results: usize) -> Inferred {
        let (least, most, count) = (*operands.start(), *operands.end(), self.input_count());
        if !operands.contains(&count) {
            let (bound, wanted) = if count < least { ("at least ", least) } else { ("at most ", most) };
            let (bound, plural) = (if least == most { "" } else { bound }, if wanted == 1 { "" } else { "s" });
            return self.fail(code::OPERAND_COUNT, At::Op, format!("takes {bound}{wanted} input{plural}, not {count}"));
        } else if self.output_count() > results {
            let what = format!("has no output {}: it gives {results}", self.output_count() - 1);
            return self.fail(code::OPERAND_COUNT, At::Op, what);
        }
        Some(())
    }

    /// An attribute that may be left out.
    pub(crate) fn optional_setting<T: Setting<'a>>(&mut self, name: &str) -> Option<Option<T>> {
        match self.attribute(name).map(T::read) {
            Some(None) => self.bad_attribute(name, format!("needs {} as its `{name}`", T::KIND)),
            value => Some(value.flatten()),
        }
    }

    pub(crate) fn setting_or<T: Setting<'a>>(&mut self, name: &str, default: T) -> Option<T> {
        Some(self.optional_setting(name)?.unwrap_or(default))
    }

    /// An attribute that must be given.
    pub(crate) fn setting<T: Setting<'a>>(&mut self, name: &str) -> Option<T> {
        let what = || format!("needs the attribute `{name}`, {}", T::KIND);
        self.optional_setting(name)?.or_else(|| self.fail(code::MISSING_ATTRIBUTE, At::Op, what()))
    }

    /// An attribute that counts something, and so is at least 1. With no default, it must be given.
    pub(crate) fn count_setting(&mut self, name: &str, default: Option<i64>) -> Option<i64> {
        match if let Some(default) = default { self.setting_or(name, default)? } else { self.setting(name)? } {
            count @ 1..=LARGEST => Some(count),
            count => self.bad_attribute(name, format!("needs a `{name}` from 1 to {LARGEST}, not {count}")),
        }
    }

    /// An attribute that is one of `choices` in any case, or else the first of them.
    pub(crate) fn choice(&mut self, name: &str, choices: &[&'static str]) -> Option<&'static str> {
        let written = self.setting_or(name, choices[0])?;
        choices.iter().copied().find(|choice| choice.eq_ignore_ascii_case(written)).or_else(|| {
            let what =
                format!("does not know the {name} {}; it takes {}", Name::new(written).quoted(), choices.join(", "));
            self.bad_attribute(name, what)
        })
    }

    /// The dtype that an attribute names in the node's dialect, or `default`. `None` if it is one that we lack.
    pub(crate) fn dtype_setting(&self, name: &str, default: Option<DType>) -> Option<DType> {
        self.string(name).map_or(default, |name| self.node().dialect().dtype_named(name))
    }

    /// A list with a value of at least `least` for each of `axes` spatial axes; `default` if it is absent or empty.
    pub(crate) fn per_axis(&mut self, name: &str, axes: usize, default: i64, least: i64) -> Option<Vec<i64>> {
        let values: Vec<i64> = self.setting_or(name, Vec::new())?;
        let least = least.max(-LARGEST);
        match values.iter().find(|value| !(least..=LARGEST).contains(value)) {
            _ if values.is_empty() => Some(vec![default; axes]),
            _ if values.len() != axes => {
                let what = format!("needs {axes} values in `{name}`, one for each spatial axis, not {}", values.len());
                self.bad_attribute(name, what)
            }
            Some(value) => self.bad_attribute(name, format!("needs `{name}` from {least} to {LARGEST}, not {value}")),
            None => Some(values),
        }
    }
}
