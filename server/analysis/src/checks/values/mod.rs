//! Graphs that are well typed and still compute something wrong.

pub(super) mod epsilon;
pub(super) mod infinite_factor;
pub(super) mod witnessed;

use crate::ValueView;

/// The value that `value` is a copy of, looking through ops that only pass elements on.
/// `None` if a Cast on the way lost something, since that is then the fault, and has a report of its own.
fn as_written<'a>(value: &ValueView<'a>) -> Option<ValueView<'a>> {
    const PASSING: &[&str] = &["Identity", "Cast", "CastLike", "Unsqueeze", "Squeeze", "Reshape", "Expand"];
    let mut value = value.clone();
    for _ in 0..16 {
        let definer = value.definer()?;
        if !definer.events().is_empty() {
            return None;
        } else if !PASSING.iter().any(|op| definer.is(op)) {
            break;
        }
        value = definer.input(0)?;
    }
    Some(value)
}
