//! An input or output of the main graph is declared without a rank.

use tensorlint_formats::Severity;
use tensorlint_graph::{Code, Decl, Edit, Part, Role, Type};

use super::missing_type;
use crate::drafting::{Checked, Definition, Draft, Group};
use crate::editing::Fix;
use crate::engine::ItemView;
use crate::mending::declarations::corrected;

pub const CODE: Code = Code::new("unknown-rank");

pub(crate) const DEFINITION: Definition = Definition {
    watches_declaration: Some(watches),
    check_item: Some(check),
    ..Definition::new(CODE, Severity::Hint, Group::Structure, PAGE)
};

const PAGE: &str = r"An input or output of the model is declared without a rank.

onnx's checker rejects `float[]` and an output with no type, though ONNX Runtime runs both. For an output whose rank is
inferred, a safe fix declares it.

```bad
g (float[N] X) => (float[] Y) {
  Y = Relu (X)
}
```
```good
g (float[N] X) => (float[N] Y) {
  Y = Relu (X)
}
```
";

fn lacks_rank(ty: &Type) -> bool {
    match ty {
        Type::Unknown => true,
        Type::Tensor(tensor) | Type::Sparse(tensor) => tensor.shape.is_none() || tensor.dtype.is_none(),
        _ => false,
    }
}

fn watches(role: Role, decl: &Decl, is_main: bool) -> bool {
    is_main && role != Role::Local && decl.data.is_none() && lacks_rank(&decl.ty)
}

fn check<'a>(checked: Checked<'a>, item: &ItemView<'a>, drafts: &mut Vec<Draft<'a>>) {
    let Some((role, decl)) = item.decl() else { return };
    if !watches(role, decl, item.scope().is_main()) || !checked.is_whole_model() || missing_type::is_untyped_input(item)
    {
        return;
    }
    let what = if decl.ty.dtype().is_none() { "type" } else { "rank" };
    let side = if role == Role::Input { "input" } else { "output" };
    let message =
        format!("the {side} {} is declared without a {what}, which onnx's checker rejects", decl.name.quoted());
    let mut draft = DEFINITION.on(item, Part::Whole, message);
    if role == Role::Output {
        draft.fixes.push(declare(decl));
    }
    drafts.push(draft);
}

/// The fix that gives an output the type that it has for every input.
fn declare(output: &Decl) -> Fix {
    let (id, name, declared) = (output.id, output.name, output.ty.clone());
    Fix::later(move |grounds| {
        let inferred = grounds.guaranteed().type_at(id, name)?;
        if lacks_rank(&inferred) || inferred.differs_in_kind(&declared) {
            return None;
        }
        let ty = corrected(&Type::Unknown, &inferred);
        Some(Fix::new_safe(format!("Declare {} as {ty}", name.quoted()), vec![Edit::SetType(id, ty)]))
    })
}
