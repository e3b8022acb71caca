//! `truncating-division` in Relax: `R.divide` keeps integers whole, and is what TVM makes of PyTorch's `/`.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use tensorlint_formats::Severity;
use tensorlint_graph::{DType, Dialect, Edit, Fact, Name, Part, Place, Value};
use tensorlint_ops::{Outcome, Site};

use super::{Framework, Report, Subject, written};
use crate::checks::division::witness;
use crate::{Finding, ItemView, Repair, ValueView, code};

pub(super) const RELAX: Framework = Framework { dialect: Dialect::Relax, watches, check, repairs: |_, _, _, _| None };

/// The most nodes looked at on either side of a division to tell whether it is meant.
const MOST_NODES: usize = 48;
/// The most nodes that a fix changes.
const MOST_CHANGED: usize = 10_000;

/// Ops whose first two operands must share a dtype, which their result has.
const PAIRED: &[&str] = &[
    "R.add",
    "R.subtract",
    "R.multiply",
    "R.divide",
    "R.floor_divide",
    "R.mod",
    "R.floor_mod",
    "R.power",
    "R.maximum",
    "R.minimum",
    "R.matmul",
];
/// Ops whose result's dtype does not follow their operand's.
const RETYPING: &[&str] = &["R.astype", "R.argmax", "R.argmin", "R.argsort", "R.nonzero", "R.shape_of", "R.size"];
/// Ops that PyTorch computes in int64 for any integer.
const ACCUMULATING: &[&str] = &["R.sum", "R.prod", "R.cumsum", "R.cumprod"];
/// Ops whose integer results are sizes.
const SIZING: &[&str] = &["R.shape_to_tensor", "R.shape_of", "R.size"];

fn is_whole(fact: &Fact) -> bool {
    fact.dtype().is_some_and(|dtype| dtype.is_integer() || dtype == DType::Bool)
}

fn watches(site: &Site<'_>, outcome: &Outcome) -> bool {
    site.node.op == "R.divide" && outcome.outputs.first().is_some_and(is_whole)
}

fn op(item: &ItemView<'_>) -> &'static str {
    item.node().map_or("", |node| node.op.as_str())
}

fn check<'a>(subject: Subject<'a>, item: &ItemView<'a>, reports: &mut Vec<Report<'a>>) -> Option<()> {
    let quotient = item.output(0).filter(|it| op(item) == "R.divide" && is_whole(it.fact()))?;
    let (dividend, divisor, dtype) = (item.input(0)?, item.input(1)?, quotient.fact().dtype()?);
    let is_truncated = item.events().iter().any(|event| event.code == code::TRUNCATING_DIVISION);
    let is_one = divisor.fact().constant().and_then(|it| it.ints()).is_some_and(|it| it.iter().all(|&x| x == 1));
    let is_exact = (is_one && dtype != DType::Bool) || (quotient.fact().constant().is_some() && !is_truncated);
    let has_failed = item.findings().iter().any(|finding| matches!(finding, Finding::Fault(_)));
    if is_exact || has_failed || is_size(&dividend) || is_wanted_whole(&quotient) {
        return None;
    }
    let message = format!(
        "R.divide divides {} by {} in {dtype} and drops the fraction, while PyTorch's `/` gives floats: {}",
        dividend.name().quoted(),
        divisor.name().quoted(),
        witness(item)
    );
    let report = Report::on(item, Part::Op, code::TRUNCATING_DIVISION, Severity::Warning, message);
    let item = item.clone();
    reports.push(report.detail(move |report| {
        let edits =
            Floating { subject, dtypes: vec![dtype], edits: Vec::new(), floats: FxHashMap::default() }.plan(item);
        report.repairs.extend(edits.map(|edits| Repair::risky("Cast to float32 with R.astype before dividing", edits)));
    }));
    Some(())
}

/// Whether `value` is computed from a shape, as it is in a graph from ONNX, whose Div means to truncate.
fn is_size(value: &ValueView<'_>) -> bool {
    let (mut waiting, mut budget) = (vec![value.clone()], MOST_NODES);
    while let Some(value) = waiting.pop().filter(|_| budget > 0) {
        budget -= 1;
        let Some(definer) = value.definer().filter(|_| is_whole(value.fact())) else { continue };
        if matches!(value.fact().value, Value::Sizes(_)) || SIZING.contains(&op(&definer)) {
            return true;
        }
        waiting.extend((0..if PAIRED.contains(&op(&definer)) { 2 } else { 1 }).filter_map(|at| definer.input(at)));
    }
    false
}

/// Whether the quotient goes where PyTorch would take no float, or into the `R.trunc` of `rounding_mode="trunc"`.
fn is_wanted_whole(quotient: &ValueView<'_>) -> bool {
    let (mut waiting, mut budget) = (vec![quotient.clone()], MOST_NODES);
    if quotient.use_count() == 1 && quotient.users().iter().all(|user| op(user) == "R.trunc") {
        return true;
    }
    while let Some(value) = waiting.pop().filter(|value| value.use_count() <= budget) {
        budget -= value.use_count();
        for user in value.users() {
            let is_index = user.node().is_some_and(|node| node.input(1) == Some(value.name()));
            match op(&user).trim_start_matches("R.") {
                "take" | "gather_elements" | "gather_nd" | "scatter_elements" | "scatter_nd" | "index_tensor"
                    if is_index =>
                {
                    return true;
                }
                "tensor_to_shape" | "one_hot" | "left_shift" | "right_shift" => return true,
                other if other.starts_with("bitwise_") => return true,
                _ if RETYPING.contains(&op(&user)) => {}
                _ => waiting.extend(
                    user.output(0)
                        .filter(|it| it.fact().ty.innermost().is_some_and(|it| it.dtype == quotient.fact().dtype())),
                ),
            }
        }
    }
    false
}

/// Where in a value a tensor is that becomes float32: the indices that lead to it through tuples.
type Path = Vec<usize>;

/// The edits that make a division, and all that follows from it in its dtype, compute in float32.
struct Floating<'a> {
    subject: Subject<'a>,
    /// The dtypes that become float32: that of the division, and any that its quotient is widened to.
    dtypes: Vec<DType>,
    edits: Vec<Edit>,
    floats: FxHashMap<Name, Vec<Path>>,
}

impl<'a> Floating<'a> {
    fn plan(mut self, division: ItemView<'a>) -> Option<Vec<Edit>> {
        let mut waiting = BTreeMap::from([(division.order(), division)]);
        while let Some((_, item)) = waiting.pop_first() {
            let paths = self.visit(&item)?;
            let Some(result) = item.output(0).filter(|_| !paths.is_empty()) else { continue };
            if paths.contains(&Path::new()) {
                for claim in
                    result.declarations().iter().filter(|it| it.decl().is_some_and(|it| it.1.ty.dtype().is_some()))
                {
                    self.respell(claim.id().at(Part::Type))?;
                }
            }
            self.floats.insert(result.name(), paths);
            waiting.extend(result.users().into_iter().filter(|it| it.node().is_some()).map(|it| (it.order(), it)));
            (self.floats.len() <= MOST_CHANGED).then_some(())?;
        }
        Some(self.edits)
    }

    /// Edits a node that reads a new float, and gives the tensors of its result that become floats.
    fn visit(&mut self, item: &ItemView<'a>) -> Option<Vec<Path>> {
        let (node, result) = (item.node()?, item.output(0)?.fact());
        let paths = |operand: usize| node.input(operand).and_then(|name| self.floats.get(&name)).into_iter().flatten();
        let under =
            |keyword: &'static str| (0..node.inputs.len()).filter(move |&operand| node.keyword(operand) == keyword);
        let partners: Vec<usize> = match op(item) {
            "alias" | "return" => return Some(paths(0).cloned().collect()),
            "tuple" => {
                let within = |operand| paths(operand).map(move |path| [&[operand], &path[..]].concat());
                return Some((0..node.inputs.len()).flat_map(within).take(MOST_CHANGED).collect());
            }
            "getitem" => {
                let index = usize::try_from(*item.input(1)?.fact().constant()?.ints()?.first()?).ok()?;
                return Some(paths(0).filter_map(|path| Some(path.strip_prefix(&[index])?.to_vec())).collect());
            }
            "R.split" if result.items().is_some() => {
                return Some((0..result.items()?.len()).map(|at| vec![at]).collect());
            }
            "R.astype" if self.is_widening(item) => return self.follow_widening(item),
            other if RETYPING.contains(&other) => return Some(Vec::new()),
            other if PAIRED.contains(&other) => vec![0, 1],
            "R.where" => vec![1, 2],
            "R.concat" | "R.stack" | "R.einsum" => under("tensors").collect(),
            _ if paths(0).next().is_some() && result.dtype().is_some_and(|dtype| self.dtypes.contains(&dtype)) => {
                Vec::new()
            }
            _ => return Some(Vec::new()),
        };
        let whole: Vec<_> = partners.into_iter().filter(|&operand| paths(operand).next().is_none()).collect();
        whole.into_iter().try_for_each(|operand| self.cast(item, operand))?;
        for operand in under("out_dtype").chain(under("dtype")).filter(|&operand| node.input(operand).is_some()) {
            self.respell(node.id.at(Part::Input(operand)))?;
        }
        Some(vec![Path::new()])
    }

    /// Whether `item` casts the quotient to a wider integer, as TVM does where PyTorch would promote one.
    fn is_widening(&self, item: &ItemView<'a>) -> bool {
        let dtypes =
            item.input(0).zip(item.output(0)).and_then(|(from, to)| from.fact().dtype().zip(to.fact().dtype()));
        dtypes.is_some_and(|(from, to)| to.is_integer() && to.bits() > from.bits())
    }

    /// PyTorch sums integers in int64, but floats as they are, so before a sum the cast goes to float32 too. Before
    /// arithmetic it may be a promotion or the author's own `.long()`, and then no fix can be trusted.
    fn follow_widening(&mut self, item: &ItemView<'a>) -> Option<Vec<Path>> {
        let users = item.output(0)?.users();
        if users.iter().all(|user| ACCUMULATING.contains(&op(user))) {
            let node = item.node()?;
            let dtype = (1..node.inputs.len()).find(|&operand| node.keyword(operand) == "dtype")?;
            self.dtypes.push(item.output(0)?.fact().dtype()?);
            self.respell(node.id.at(Part::Input(dtype)))?;
            return Some(vec![Path::new()]);
        }
        let is_unclear = |user: &ItemView<'_>| PAIRED.contains(&op(user)) || ACCUMULATING.contains(&op(user));
        if users.iter().any(is_unclear) { None } else { Some(Vec::new()) }
    }

    fn cast(&mut self, item: &ItemView<'a>, operand: usize) -> Option<()> {
        let place = item.id().at(Part::Input(operand));
        let (text, fact) = (written(self.subject, place)?, item.input(operand)?.fact());
        let number = fact
            .constant()
            .filter(|it| it.rank() == 0 && text.starts_with("R.const("))
            .and_then(|it| it.to_f64().first().copied());
        self.edits.push(Edit::Replace(
            place,
            number.map_or(format!("R.astype({text}, dtype=\"float32\")"), |it| format!("R.const({it:?}, \"float32\")")),
        ));
        Some(())
    }

    /// Changes the dtype that is named at `place`.
    fn respell(&mut self, place: Place) -> Option<()> {
        let mut text = written(self.subject, place)?;
        for &dtype in &self.dtypes {
            let name = Dialect::Relax.dtype_name(dtype);
            text = text.replace(&format!("\"{name}\""), "\"float32\"").replace(&format!("'{name}'"), "\"float32\"");
        }
        self.edits.push(Edit::Replace(place, text));
        Some(())
    }
}
