//! Nothing reads an initializer. The check of `dead-node` finds these, since their removal goes together.

use tensorlint_formats::Severity;
use tensorlint_graph::Code;

use crate::drafting::{Definition, Group};

pub const CODE: Code = Code::new("unused-initializer");

pub(crate) const DEFINITION: Definition = Definition::new(CODE, Severity::Hint, Group::Structure, PAGE);

const PAGE: &str = r"No node reads this initializer.

Editors fade it. An unsafe fix removes it, and `--fix` keeps a copy of the file.

```bad
g (float[N] X) => (float[N] Y) <float spare = {1}> {
  Y = Relu (X)
}
```
```good
g (float[N] X) => (float[N] Y) {
  Y = Relu (X)
}
```
";
