//! A model has a reference, but could not be compared with it.

use tensorlint_formats::Severity;
use tensorlint_graph::Code;

use crate::drafting::{Definition, Group};

pub(crate) const DEFINITION: Definition =
    Definition::new(Code::new("not-compared"), Severity::Info, Group::Targets, PAGE);

const PAGE: &str = r"A model could not be compared with its reference, so that nothing is reported does not mean that they agree.

Only the editors show it. The message gives the reason, such as an op that cannot be run or a file that lacks its
weights. For `tensorlint diff`, that is the verdict `unknown`.
";
