//! A required attribute is not given. The schema check and rules raise it.

use tensorlint_formats::Severity;
use tensorlint_graph::{Attribute, code};
use tensorlint_ops::{At, Fault};

use crate::drafting::{Checked, Definition, Draft, Group};
use crate::editing::Fix;
use crate::engine::ItemView;

pub(crate) const DEFINITION: Definition = Definition {
    fix_fault: Some(add_fixes),
    ..Definition::new(code::MISSING_ATTRIBUTE, Severity::Error, Group::Operators, PAGE)
};

const PAGE: &str = r"A required attribute is not given.

If it is given as a constant input, as later opsets want, a safe fix moves it back.

```bad
g (float[N,8] X) => (float[N,16] Y) {
  Y = Concat (X, X)
}
```
```good
g (float[N,8] X) => (float[N,16] Y) {
  Y = Concat <axis = 1> (X, X)
}
```
";

fn add_fixes<'a>(checked: Checked<'a>, draft: &mut Draft<'a>, item: &ItemView<'a>, fault: &Fault) {
    // It may be given as an operand, as a later opset has it.
    super::operand_count::add_fixes(checked, draft, item, fault);
    if let Some(node) = item.node()
        && node.is("Split")
        && fault.at == At::attribute("num_outputs")
    {
        draft.prefer(Fix::writing(node.id, Attribute::new("num_outputs", node.outputs.len() as i64), false));
    }
}
