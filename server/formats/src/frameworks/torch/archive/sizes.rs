//! An archive's sizes, which are SymPy's constructors, and its guards, which are Python over the inputs' sizes.

use rustc_hash::FxHashMap;
use tensorlint_dims::Dim;

use super::schema::Size;
use crate::frameworks::expression::{Expression, Form, Parsed, StatementParser};

pub(super) struct SizeReader {
    parser: StatementParser,
    /// The same few expressions come up thousands of times.
    read: FxHashMap<String, Dim>,
}

impl SizeReader {
    pub fn new() -> SizeReader {
        SizeReader { parser: StatementParser::new(), read: FxHashMap::default() }
    }

    pub fn dim(&mut self, size: &Size) -> Dim {
        let text = match size {
            Size::Number(number) => return Dim::from(*number),
            Size::Expression { expr_str } => expr_str,
        };
        if let Some(known) = self.read.get(text) {
            return known.clone();
        }
        let dim = match self.parser.parse(text, 0..text.len(), text.as_bytes()) {
            Ok(Parsed::Bare(expression)) => dim_of(&expression).unwrap_or_default(),
            _ => Dim::UNKNOWN,
        };
        self.read.insert(text.clone(), dim.clone());
        dim
    }
}

/// From `Add(Symbol('s0', integer=True), Integer(1))` and the like.
fn dim_of(expression: &Expression<'_>) -> Option<Dim> {
    let (constructor, arguments) = expression.call()?;
    match (constructor, &arguments.first()?.value.form) {
        ("Integer", Form::Int(number)) => return Some(Dim::from(*number)),
        ("Symbol", Form::Text(name)) => return super::spelling::identifier(name).ok().map(Dim::named),
        _ => {}
    }
    let parts: Vec<Dim> = arguments.iter().map(|argument| dim_of(&argument.value)).collect::<Option<_>>()?;
    match (constructor, &parts[..]) {
        ("Add", _) => Some(Dim::sum(&parts)),
        ("Mul", _) => Some(Dim::product(&parts)),
        ("Max", _) => parts.into_iter().reduce(|a, b| Dim::max(&a, &b)),
        ("Min", _) => parts.into_iter().reduce(|a, b| Dim::min(&a, &b)),
        ("FloorDiv" | "CleanDiv", [a, b]) => Some(a.floor_div(b)),
        ("Mod" | "PythonMod", [a, b]) => Some(a.floor_mod(b)),
        ("Pow" | "PowByNatural", [base, power]) => {
            let power = power.as_i64().filter(|power| (0..=8).contains(power))?;
            Some(Dim::product(&vec![base.clone(); power as usize]))
        }
        _ => None,
    }
}

/// A guard such as `L['x'].size()[1] % 2 == 0`, with the dim that `dim_at` gives for each size of an input.
pub(super) fn guard_over_dims(guard: &str, dim_at: &mut dyn FnMut(&str, usize) -> Option<Dim>) -> Option<String> {
    let mut pieces = guard.split("L[");
    let mut text = pieces.next()?.to_owned();
    for piece in pieces {
        let (path, rest) = piece.split_once(".size()[")?;
        let (axis, rest) = rest.split_once(']')?;
        // The input that the caller gives as `L['pair'][0]` is called `pair_0`.
        let words = path.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|it| !it.is_empty());
        let input = words.collect::<Vec<_>>().join("_").to_lowercase();
        text += &format!("({}){rest}", dim_at(&input, axis.parse().ok()?)?);
    }
    Some(text)
}
