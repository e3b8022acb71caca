//! Requirements on the inputs' named dims, in Python and in words.

use rustc_hash::FxHashMap;

use super::size_set::Stride;
use super::{Knowledge, Requirements, factors};
use crate::polynomial::{content, normalize};
use crate::{Bounds, Condition, Dim, Symbol, SymbolKind};

/// The most sizes or remainders that are listed one by one in place of a range.
const MAX_LISTED: i64 = 4;

/// A relation with more parts than this would tell a reader nothing, and is left out.
const MAX_SHOWN_WEIGHT: usize = 32;

/// The most conditions on several dims that are tried for a split.
const MAX_SPLIT: usize = 64;

/// One requirement on the inputs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Described {
    /// The named dims that it concerns.
    pub symbols: Vec<Symbol>,
    /// A Python expression that is true wherever the graph runs: `H % 8 == 0`.
    pub text: String,
    /// The same for a reader: "H must be a multiple of 8".
    pub words: String,
    /// The index of the condition that makes it.
    pub source: usize,
    /// It says no more than that a dim must be at least 1.
    pub only_rules_out_zero: bool,
}

impl Requirements {
    /// The tightest requirements on each named dim, by name, then those that relate several, in graph order.
    pub fn describe(&self) -> Vec<Described> {
        self.with_products_split().describe_as_they_are()
    }

    /// The same requirements, with each equation of products told dim by dim where that is possible.
    fn with_products_split(&self) -> Requirements {
        let mut split = self.clone();
        let is_product = |(condition, _): &&(Condition, usize)| condition.symbols().len() > 1;
        for (condition, source) in self.accepted.iter().filter(is_product).take(MAX_SPLIT) {
            let Some(parts) = factors::split(condition) else { continue };
            split.implied.insert(condition.clone());
            for part in parts {
                split.added = *source;
                split.add(&part);
            }
        }
        split
    }

    fn describe_as_they_are(&self) -> Vec<Described> {
        let mut named: Vec<_> =
            self.knowledge.iter().filter(|(symbol, _)| symbol.kind() == SymbolKind::Named).collect();
        named.sort_by_key(|(symbol, _)| *symbol);
        let mut described: Vec<Described> =
            named.into_iter().flat_map(|(symbol, known)| of_symbol(symbol, known)).collect();
        described.extend(self.relations().into_iter().map(|(condition, source)| of_relation(&condition, source)));
        described
    }

    /// The conditions on named dims that their own sets of sizes do not express, each in its tightest form.
    fn relations(&self) -> Vec<(Condition, usize)> {
        let mut relations: Vec<(Condition, usize)> = Vec::new();
        let mut places: FxHashMap<Condition, usize> = FxHashMap::default();
        for (condition, source) in self.accepted.iter().filter(|(condition, _)| !self.implied.contains(condition)) {
            let condition = arranged(condition.map(&|side| self.resolve(side)));
            let symbols = condition.symbols();
            let (left, right) = condition.sides();
            if symbols.iter().any(|symbol| symbol.kind() != SymbolKind::Named)
                || left.is_unknown()
                || right.is_unknown()
                || (symbols.len() <= 1 && super::solve::solutions(&condition).is_some())
                || left.weight() + right.weight() > MAX_SHOWN_WEIGHT
                || self.follows_from_ranges(&condition)
            {
                continue;
            }
            let key = match &condition {
                Condition::AtMost(..) => Condition::AtMost(normalize((left - right).terms().to_vec(), 0), Dim::ZERO),
                other => other.clone(),
            };
            let place = *places.entry(key).or_insert(relations.len());
            match relations.get_mut(place) {
                None => relations.push((condition, *source)),
                Some(kept) => {
                    let (kept_left, kept_right) = kept.0.sides();
                    if (kept_right - kept_left).prove_le(&(right - left)) == Some(false) {
                        *kept = (condition, *source);
                    }
                }
            }
        }
        relations
    }

    fn follows_from_ranges(&self, condition: &Condition) -> bool {
        let ranged =
            |symbol: &Symbol| self.knowledge.get(symbol)?.value.clone().or_else(|| Some(self.ranged(symbol)?.into()));
        condition.map(&|side| side.substitute(&ranged)).holds() == Some(true)
    }

    /// `dim` for showing, without the cases that the requirements rule out: `min(seq,512)` is `seq` if `seq <= 512`.
    pub fn tidy(&self, dim: &Dim) -> Dim {
        if !dim.has_cases() {
            return dim.clone();
        }
        let pairs: Vec<(Symbol, Symbol)> =
            dim.symbols().into_iter().filter_map(|own| Some((self.ranged(&own)?, own))).collect();
        let narrowed =
            dim.substitute(&|symbol| pairs.iter().find(|pair| pair.1 == *symbol).map(|pair| pair.0.clone().into()));
        dim.or_lighter(
            narrowed
                .substitute(&|symbol| pairs.iter().find(|pair| pair.0 == *symbol).map(|pair| pair.1.clone().into()))
                .simplified(),
        )
    }

    /// A stand-in for a named symbol that is bounded by the sizes left to it, unless only one is left.
    fn ranged(&self, symbol: &Symbol) -> Option<Symbol> {
        let known =
            self.knowledge.get(symbol).filter(|known| symbol.kind() == SymbolKind::Named && known.value.is_none())?;
        Some(Symbol::data(symbol.name(), Bounds { lo: known.sizes.least(), hi: known.sizes.greatest() }))
    }
}

/// The same condition with like terms cancelled and its sides in a fixed order, so that repeats are seen.
fn arranged(condition: Condition) -> Condition {
    let (left, right) = condition.sides();
    let balanced = |difference: Dim| {
        let reduced = difference.exact_div(&content(difference.terms()).into()).unwrap_or(difference);
        let positive = normalize(reduced.terms().iter().filter(|term| term.coefficient > 0).cloned().collect(), 0);
        let other = &positive - reduced;
        (positive, other)
    };
    match &condition {
        Condition::Equal(..) => {
            let difference = left - right;
            let flip = difference.terms().first().is_some_and(|term| term.coefficient < 0);
            let (left, right) = balanced(if flip { -difference } else { difference });
            Condition::Equal(left, right)
        }
        Condition::AtMost(..) => {
            let (left, right) = balanced(left - right);
            match right.parts() {
                Some(([_, ..], constant)) if constant < 0 => Condition::AtMost(left - constant, &right - constant),
                _ => Condition::AtMost(left, right),
            }
        }
        Condition::Broadcasts(..) if left.structural_order(right).is_gt() => {
            Condition::Broadcasts(right.clone(), left.clone())
        }
        _ => condition,
    }
}

fn of_relation(condition: &Condition, source: usize) -> Described {
    let (text, words) = match condition {
        Condition::Equal(left, right) => (format!("{left} == {right}"), format!("{left} must equal {right}")),
        Condition::AtMost(left, right) if left.as_i64().is_some() => {
            (format!("{right} >= {left}"), format!("{right} must be at least {left}"))
        }
        Condition::AtMost(left, right) => (format!("{left} <= {right}"), format!("{left} must be at most {right}")),
        Condition::Broadcasts(left, right) => (
            format!("{left} == {right} or 1 in ({left}, {right})"),
            format!("{left} and {right} must be equal, unless one is 1"),
        ),
        Condition::BroadcastsTo(left, right) => {
            (format!("{left} in (1, {right})"), format!("{left} must be 1 or {right}"))
        }
    };
    let words = match condition.surplus() {
        Some((shorter, surplus)) => format!("{surplus} must be 0, or {shorter} must be 1"),
        None => words,
    };
    let only_rules_out_zero = matches!(condition, Condition::AtMost(least, _) if *least == Dim::ONE)
        && condition.sides().1.evaluate(&|_| Some(1)).is_some_and(|size| size >= 1);
    Described { symbols: condition.symbols(), text, words, source, only_rules_out_zero }
}

fn of_symbol(symbol: &Symbol, known: &Knowledge) -> Vec<Described> {
    let say = |text: String, words: String, source| Described {
        symbols: vec![symbol.clone()],
        only_rules_out_zero: false,
        text: format!("{symbol} {text}"),
        words: format!("{symbol} must {words}"),
        source,
    };
    let [least_source, greatest_source, stride_source] = known.sources;
    let (least, greatest) = (known.sizes.least().unwrap_or(0), known.sizes.greatest());
    let count = known.sizes.count();
    if count == 1 {
        return vec![say(format!("== {least}"), format!("be {least}"), least_source)];
    }
    if count <= MAX_LISTED && greatest != Some(least + count - 1) {
        let sizes: Vec<i64> = known.sizes.ascending(0).collect();
        let source = least_source.max(greatest_source);
        return vec![say(format!("in ({})", listed(&sizes, ", ")), format!("be {}", listed(&sizes, " or ")), source)];
    }
    let stride = known.sizes.stride();
    let implied =
        stride.as_ref().filter(|stride| stride.exceptions_up_to.is_none()).and_then(|stride| stride.remainders.first());
    let mut described = Vec::new();
    if least > *implied.unwrap_or(&0) {
        let at_least = say(format!(">= {least}"), format!("be at least {least}"), least_source);
        described.push(Described { only_rules_out_zero: least == 1, ..at_least });
    }
    if let Some(greatest) = greatest {
        described.push(say(format!("<= {greatest}"), format!("be at most {greatest}"), greatest_source));
    }
    if let Some(stride) = &stride {
        let (mut text, mut words) = of_stride(stride);
        if let Some(limit) = stride.exceptions_up_to {
            text += &format!(" or {symbol} <= {limit}");
            words += &format!(", or be at most {limit}");
        }
        described.push(say(text, words, stride_source));
    }
    described
}

fn of_stride(Stride { modulus, remainders, .. }: &Stride) -> (String, String) {
    let leave = |what: String| format!("leave a remainder of {what} when divided by {modulus}");
    let count = remainders.len() as i64;
    match remainders.as_slice() {
        [0] => (format!("% {modulus} == 0"), format!("be a multiple of {modulus}")),
        [only] => (format!("% {modulus} == {only}"), leave(only.to_string())),
        [0, .., last] if *last == count - 1 => {
            (format!("% {modulus} <= {last}"), format!("be a multiple of {modulus}, or at most {last} over one"))
        }
        [first, ..] if *first == modulus - count => {
            (format!("% {modulus} >= {first}"), leave(format!("at least {first}")))
        }
        [0, second, ..] if *second == modulus - count + 1 && count > MAX_LISTED => (
            format!("% {modulus} not in range(1, {second})"),
            format!("be a multiple of {modulus}, or at most {} short of one", count - 1),
        ),
        _ => (format!("% {modulus} in ({})", listed(remainders, ", ")), leave(listed(remainders, " or "))),
    }
}

/// The numbers with commas between them, and `last_joint` before the last.
fn listed(numbers: &[i64], last_joint: &str) -> String {
    let texts: Vec<String> = numbers.iter().map(i64::to_string).collect();
    match texts.split_last() {
        Some((last, others @ [_, ..])) => format!("{}{last_joint}{last}", others.join(", ")),
        _ => texts.concat(),
    }
}
