//! A `# tensorlint:` comment that cannot be followed. `publishing::directives` raises it as it reads them.

use tensorlint_formats::Severity;
use tensorlint_graph::Code;

use crate::drafting::{Definition, Group};

pub const CODE: Code = Code::new("invalid-directive");

pub(crate) const DEFINITION: Definition = Definition::new(CODE, Severity::Warning, Group::Files, PAGE);

const PAGE: &str = r"A `# tensorlint:` comment cannot be followed.

`# tensorlint: ignore[CODE, ...]` turns codes off for its line, or for the next if it stands alone.
`# tensorlint: ignore-file[CODE, ...]` turns them off for the file.

```bad
g (float[N] X) => (float[N] Y) {
  Y = Relu (X)  # tensorlint: ignore[dead-nodes]
}
```
```good
g (float[N] X) => (float[N] Y) {
  Y = Relu (X)  # tensorlint: ignore[dead-node]
}
```
";
