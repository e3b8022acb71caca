//! An archive's names and arguments, as Python. Nothing in them can end a statement or start another.

use serde_json::value::RawValue;
use tensorlint_graph::{DType, Dialect, Name};

use super::schema::{self, Argument, one_of};
use crate::origins::Frame;

/// The most bytes of a name. An inlined graph repeats its operands' names.
const LONGEST_NAME: usize = 1000;
/// The most characters of a source line in a comment.
const LONGEST_COMMENT: usize = 400;

pub(super) fn identifier(name: &str) -> Result<&str, String> {
    let is_word = name.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
    if is_word && name.len() <= LONGEST_NAME && name.starts_with(|first: char| !first.is_numeric()) {
        return Ok(name);
    }
    Err(format!("has the name {}, which is not one that PyTorch gives", Name::new(name).quoted()))
}

/// The function that a node calls.
pub(super) fn target(written: &str) -> Result<&str, String> {
    written.split('.').try_for_each(|part| identifier(part).map(drop))?;
    Ok(if written.starts_with("_operator.") { &written[1..] } else { written })
}

/// JSON's strings are Python's too.
pub(super) fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// What [`quoted`] was given, from what is between its quotes.
pub(super) fn unquoted(inside: &str) -> Option<String> {
    serde_json::from_str(&format!("\"{inside}\"")).ok()
}

/// The name of the graph's value that `argument` is, if it is one.
pub(super) fn name_of<'x>(argument: &'x Argument<'_>) -> Option<&'x str> {
    match argument {
        Argument::Tensor(tensor) => Some(&tensor.name),
        Argument::Computed(name) => Some(name),
        Argument::SymInt(inner) | Argument::SymFloat(inner) | Argument::SymBool(inner) | Argument::Optional(inner) => {
            name_of(inner)
        }
        _ => None,
    }
}

/// The members of a list of values, or else the value itself.
pub(super) fn members(argument: Argument<'_>) -> Vec<Argument<'_>> {
    match argument {
        Argument::Tensors(tensors) => tensors.into_iter().map(Argument::Tensor).collect(),
        Argument::List(items) => items.into_iter().filter_map(one_of).collect(),
        single => vec![single],
    }
}

/// How a value of the graph is printed.
type Spelt<'a> = &'a dyn Fn(&str) -> Result<String, String>;

/// One of a kind that is not known is `...`, which is read as a value of unknown type.
pub(super) fn argument(raw: &RawValue, spelt: Spelt<'_>) -> Result<String, String> {
    match one_of(raw) {
        Some(Argument::List(items)) => {
            let item = |item: &&RawValue| one_of(item).map_or(Ok("...".into()), |item| single(&item, spelt));
            Ok(listed(items.iter().map(item).collect::<Result<Vec<_>, _>>()?))
        }
        Some(argument) => single(&argument, spelt),
        None => Ok("...".into()),
    }
}

fn single(argument: &Argument<'_>, spelt: Spelt<'_>) -> Result<String, String> {
    Ok(match argument {
        Argument::None(_) => "None".into(),
        Argument::Tensor(tensor) => spelt(&tensor.name)?,
        Argument::Computed(name) => spelt(name)?,
        Argument::Tensors(tensors) => listed(tensors.iter().map(|it| spelt(&it.name)).collect::<Result<Vec<_>, _>>()?),
        Argument::SymInt(inner) | Argument::SymFloat(inner) | Argument::SymBool(inner) | Argument::Optional(inner) => {
            single(inner, spelt)?
        }
        Argument::Int(number) => number.to_string(),
        Argument::Ints(numbers) => format!("{numbers:?}"),
        Argument::Float(number) => float(number),
        Argument::Floats(numbers) => listed(numbers.iter().map(|number| float(number))),
        Argument::Bool(flag) => truth(*flag),
        Argument::Bools(flags) => listed(flags.iter().map(|flag| truth(*flag))),
        Argument::Text(text) | Argument::Device { kind: text } => quoted(text),
        Argument::DType(code) => format!("torch.{}", schema::dtype(*code).map_or("other", dtype_name)),
        Argument::MemoryFormat(code) => format!("torch.{}", schema::MEMORY_FORMATS.get(*code).unwrap_or(&"other")),
        Argument::Layout(schema::STRIDED) => "torch.strided".into(),
        Argument::Layout(_) => "torch.sparse".into(),
        Argument::List(_) | Argument::Graph { .. } => "...".into(),
    })
}

fn listed(items: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", items.into_iter().collect::<Vec<_>>().join(", "))
}

fn truth(flag: bool) -> String {
    if flag { "True" } else { "False" }.into()
}

fn float(raw: &RawValue) -> String {
    match raw.get().trim_matches('"').parse::<f64>() {
        Ok(number) if number.is_nan() => "nan".into(),
        Ok(number) => format!("{number:?}"),
        Err(_) => "...".into(),
    }
}

/// TVM spells the dtypes that it has as PyTorch's Python does.
fn dtype_name(dtype: DType) -> &'static str {
    Dialect::Relax.dtype_name(dtype)
}

/// `# File: model.py:9 in forward, code: x = x.relu()`
pub(super) fn comment(frame: &Frame) -> String {
    let Frame { file, line, function, code } = frame;
    let comment = format!("# File: {file}:{line} in {function}, code: {}", code.as_deref().unwrap_or_default());
    comment.chars().filter(|letter| !letter.is_control()).take(LONGEST_COMMENT).collect()
}
