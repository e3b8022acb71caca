//! The names in force in a text that may bind one name several times.

use rustc_hash::FxHashMap;
use tensorlint_graph::Name;

use super::pieces::Spanned;

/// For each written name, its latest value and how often it has been bound.
#[derive(Default)]
pub(super) struct Bindings<'t>(FxHashMap<&'t str, (Name, usize)>);

impl<'t> Bindings<'t> {
    pub fn get(&self, written: &str) -> Option<Name> {
        self.0.get(written).map(|&(name, _)| name).filter(|name| !name.is_empty())
    }

    /// Makes `written` stand for a new value. The second value of `x` is called `x#2`.
    pub fn bind(&mut self, written: Spanned<&'t str>) -> Spanned<Name> {
        let (name, count) = self.0.entry(written.value).or_default();
        *count += 1;
        *name = if *count == 1 { Name::new(written.value) } else { Name::new(&format!("{}#{count}", written.value)) };
        Spanned::new(*name, written.range)
    }

    /// Makes `written` stand for what [`Bindings::get`] gave earlier.
    pub fn restore(&mut self, written: &'t str, earlier: Option<Name>) {
        self.assume(written, earlier.unwrap_or_default());
    }

    /// Makes `written`, which the text never defines, stand for `name`.
    pub fn assume(&mut self, written: &'t str, name: Name) {
        self.0.entry(written).or_default().0 = name;
    }
}
