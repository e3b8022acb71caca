//! Making a Relax division, and all that follows from it in its dtype, compute in float32.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use tensorlint_graph::{DType, Dialect, Edit, Name, Node, Part, Place};
use tensorlint_ops::Trait;

use super::quotient_uses::{gives_its_own_dtype, is_widening};
use crate::drafting::Checked;
use crate::editing::Fix;
use crate::engine::ItemView;

/// The most nodes that the fix changes.
const MOST_CHANGED: usize = 10_000;

/// Where in a value a tensor is that becomes float32: the indices that lead to it through tuples.
type Path = Vec<usize>;

struct Conversion<'a> {
    checked: Checked<'a>,
    /// The dtypes that become float32: that of the division, and any that its quotient is widened to.
    dtypes: Vec<DType>,
    edits: Vec<Edit>,
    floats: FxHashMap<Name, Vec<Path>>,
}

pub(crate) fn fix<'a>(checked: Checked<'a>, division: &ItemView<'a>) -> Option<Fix> {
    let dtypes = vec![division.output(0)?.dtype()?];
    let mut conversion = Conversion { checked, dtypes, edits: Vec::new(), floats: FxHashMap::default() };
    let mut waiting = BTreeMap::from([(division.order(), division.clone())]);
    while let Some((_, item)) = waiting.pop_first() {
        let paths = conversion.visit(&item)?;
        let Some(result) = item.output(0).filter(|_| !paths.is_empty()) else { continue };
        if paths.contains(&Path::new()) {
            for (_, printed) in result.declarations().iter().filter_map(ItemView::decl) {
                if printed.ty.dtype().is_some() {
                    conversion.edits.push(conversion.with_float_dtype(printed.id.at(Part::Type))?);
                }
            }
        }
        conversion.floats.insert(result.name(), paths);
        if conversion.floats.len() > MOST_CHANGED {
            return None;
        }
        for user in result.users().into_iter().filter(|user| user.node().is_some()) {
            // A value that is read before it is made may be in a cycle, which would never end.
            if user.order() <= item.order() {
                return None;
            }
            waiting.insert(user.order(), user);
        }
    }
    Some(Fix::new_unsafe("Cast to float32 with R.astype before dividing", conversion.edits))
}

fn operands_under(node: &Node, keyword: &str) -> Vec<usize> {
    (0..node.inputs.len()).filter(|&operand| node.keyword(operand) == keyword).collect()
}

impl<'a> Conversion<'a> {
    fn floats_in(&self, node: &Node, operand: usize) -> &[Path] {
        node.input(operand).and_then(|name| self.floats.get(&name)).map_or(&[], Vec::as_slice)
    }

    /// Edits a node that reads a new float, and gives the tensors of its result that become floats.
    fn visit(&mut self, item: &ItemView<'a>) -> Option<Vec<Path>> {
        let (node, result) = (item.node()?, item.output(0)?.fact());
        let partners = match node.op.as_str() {
            "alias" | "return" => return Some(self.floats_in(node, 0).to_vec()),
            "tuple" => {
                let within = |at| self.floats_in(node, at).iter().map(move |path| [&[at], &path[..]].concat());
                return Some((0..node.inputs.len()).flat_map(within).take(MOST_CHANGED).collect());
            }
            "getitem" => {
                let index = usize::try_from(item.input(1)?.constant()?.int(0)?).ok()?;
                let paths = self.floats_in(node, 0).iter();
                return Some(paths.filter_map(|path| Some(path.strip_prefix(&[index])?.to_vec())).collect());
            }
            "R.split" if result.items().is_some() => {
                return Some((0..result.items()?.len()).map(|at| vec![at]).collect());
            }
            _ if item.has(Trait::SharesDtype) => vec![0, 1],
            _ if is_widening(item) => return self.follow_widening(item),
            _ if gives_its_own_dtype(item) => return Some(Vec::new()),
            _ if item.has(Trait::Selects) => vec![1, 2],
            _ => operands_under(node, "tensors"),
        };
        let is_changed = result.dtype().is_some_and(|dtype| self.dtypes.contains(&dtype));
        if partners.is_empty() && (self.floats_in(node, 0).is_empty() || !is_changed) {
            return Some(Vec::new());
        }
        for operand in partners {
            if self.floats_in(node, operand).is_empty() {
                self.edits.push(self.cast(item, operand)?);
            }
        }
        for operand in [operands_under(node, "out_dtype"), operands_under(node, "dtype")].concat() {
            if node.input(operand).is_some() {
                self.edits.push(self.with_float_dtype(node.id.at(Part::Input(operand)))?);
            }
        }
        Some(vec![Path::new()])
    }

    /// PyTorch sums integers in int64, but floats as they are, so before a sum the cast goes to float32 too. Before
    /// arithmetic it may be a promotion or the author's own `.long()`, and then no fix can be trusted.
    fn follow_widening(&mut self, item: &ItemView<'a>) -> Option<Vec<Path>> {
        let result = item.output(0)?;
        let users = result.users();
        if users.iter().all(|user| user.has(Trait::Accumulates)) {
            let operand = *operands_under(item.node()?, "dtype").first()?;
            self.dtypes.push(result.dtype()?);
            self.edits.push(self.with_float_dtype(item.id().at(Part::Input(operand)))?);
            return Some(vec![Path::new()]);
        }
        let is_unclear = |user: &ItemView<'_>| user.has(Trait::SharesDtype) || user.has(Trait::Accumulates);
        if users.iter().any(is_unclear) { None } else { Some(Vec::new()) }
    }

    fn cast(&self, item: &ItemView<'a>, operand: usize) -> Option<Edit> {
        let place = item.id().at(Part::Input(operand));
        let text = self.checked.text_at(place)?;
        let as_float = match item.input(operand)?.constant() {
            Some(number) if number.rank() == 0 && text.starts_with("R.const(") => {
                format!("R.const({:?}, \"float32\")", number.to_f64().first()?)
            }
            _ => format!("R.astype({text}, dtype=\"float32\")"),
        };
        Some(Edit::Replace(place, as_float))
    }

    /// The edit that changes the dtype which is named at `place`.
    fn with_float_dtype(&self, place: Place) -> Option<Edit> {
        let mut text = self.checked.text_at(place)?;
        for &dtype in &self.dtypes {
            let name = Dialect::Relax.dtype_name(dtype);
            text = text.replace(&format!("\"{name}\""), "\"float32\"").replace(&format!("'{name}'"), "\"float32\"");
        }
        Some(Edit::Replace(place, text))
    }
}
