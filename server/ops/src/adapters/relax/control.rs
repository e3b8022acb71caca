//! Calls of a module's other functions, and `if`.

use rustc_hash::FxHashMap;
use tensorlint_dims::{Dim, Symbol};
use tensorlint_graph::{AttrValue, Fact, Name, Type};

use crate::adapters::toolkit::facts::tuple;
use crate::families::control::body::{either, truth};
use crate::{At, Cx, Inferred, Op, Reach, code};

pub(super) const OPS: &[Op] = &[Op::adapter("call", call), Op::adapter("if", branch)];

fn types<'a>(cx: &Cx<'a>, attribute: &str) -> Option<Vec<&'a Type>> {
    let AttrValue::List(_, items) = cx.attribute(attribute)? else { return None };
    items.iter().map(|item| if let AttrValue::Type(ty) = item { Some(&**ty) } else { None }).collect()
}

/// The arguments must fit the callee's annotations, whose dim names they give a meaning for this call.
fn call(cx: &mut Cx) -> Inferred {
    let (callee, names, parameters) =
        (Name::new(cx.string("callee")?).quoted(), cx.strings("names")?, types(cx, "parameters")?);
    if cx.input_count() != parameters.len() {
        let what = format!("gives {} arguments to {callee}, which takes {}", cx.input_count(), parameters.len());
        return cx.fail(code::OPERAND_COUNT, At::Op, what);
    }
    let mut sizes: FxHashMap<Symbol, Dim> = FxHashMap::default();
    for (operand, ty) in parameters.iter().enumerate() {
        for (dim, given) in ty.shape().unwrap_or_default().iter().zip(cx.shape(operand).unwrap_or_default()) {
            if let Some(symbol) = dim.as_symbol() {
                sizes.entry(symbol.clone()).or_insert_with(|| given.clone());
            }
        }
    }
    let in_this_call =
        |ty: &Type| ty.map_dims(|dim| dim.substitute(&|symbol| Some(sizes.get(symbol).cloned().unwrap_or_default())));
    for (operand, (ty, name)) in parameters.iter().zip(names).enumerate() {
        let why = format!("needs {} for {} of {callee}", cx.type_name(ty), Name::new(name).quoted());
        if cx.fact(operand).ty.differs_in_kind(ty) && cx.dtype(operand).is_some() {
            cx.fail::<()>(code::DTYPE_MISMATCH, At::Input(operand), format!("{why}, but {}", cx.show(operand)));
        } else if let Some(shape) = in_this_call(ty).shape() {
            cx.require_shape(operand, shape, &why);
        }
    }
    cx.leave_uncomputed("it calls another function");
    match types(cx, "results") {
        Some(members) => cx.set(0, tuple(members.into_iter().map(|ty| in_this_call(ty).into()).collect())),
        None => cx.set(0, in_this_call(types(cx, "result")?.first()?)),
    }
}

/// Unlike ONNX's If, its branches may give different dtypes.
fn branch(cx: &mut Cx) -> Inferred {
    let taken = truth(cx.fact(0));
    let mut result_of = |attribute: &str, is_taken: Option<bool>| -> Option<Fact> {
        let reach = match is_taken {
            Some(true) => Reach::Always,
            Some(false) if cx.settings().executing => return None,
            Some(false) => Reach::Never,
            None => Reach::Maybe,
        };
        cx.body(attribute, &[], reach)?.pop()
    };
    let (then, otherwise) = (result_of("then_branch", taken), result_of("else_branch", taken.map(|taken| !taken)));
    match taken {
        Some(true) => cx.set(0, then?),
        Some(false) => cx.set(0, otherwise?),
        None => cx.set(0, either(&then?, &otherwise?)),
    }
}
