//! An input of the main graph has no type.

use tensorlint_formats::Severity;
use tensorlint_graph::{Code, Decl, Part, Role, Type};

use crate::drafting::{Checked, Definition, Draft, Group};
use crate::engine::ItemView;

pub const CODE: Code = Code::new("missing-type");

pub(crate) const DEFINITION: Definition = Definition {
    watches_declaration: Some(watches),
    check_item: Some(check),
    ..Definition::new(CODE, Severity::Error, Group::Structure, PAGE)
};

const PAGE: &str = r"An input of the model has no type.

Only the inputs of functions and subgraphs may go without. To try a type, pass `--input`.

```bad
g (X) => (float[N] Y) {
  Y = Relu (X)
}
```
```good
g (float[N] X) => (float[N] Y) {
  Y = Relu (X)
}
```
";

fn watches(role: Role, decl: &Decl, is_main: bool) -> bool {
    let lacks_dtype = matches!(&*decl.ty, Type::Tensor(tensor) | Type::Sparse(tensor) if tensor.dtype.is_none());
    is_main && role == Role::Input && decl.data.is_none() && (*decl.ty == Type::Unknown || lacks_dtype)
}

/// Whether `item` is an input that neither its declaration nor a binding gives a dtype.
pub(super) fn is_untyped_input(item: &ItemView<'_>) -> bool {
    item.decl().is_some_and(|(role, decl)| watches(role, decl, item.scope().is_main()))
        && item.output(0).is_some_and(|value| value.dtype().is_none())
}

fn check<'a>(checked: Checked<'a>, item: &ItemView<'a>, drafts: &mut Vec<Draft<'a>>) {
    if let Some((_, decl)) = item.decl()
        && is_untyped_input(item)
        && checked.is_whole_model()
    {
        drafts.push(DEFINITION.on(item, Part::Name, format!("the input {} has no type", decl.name.quoted())));
    }
}
