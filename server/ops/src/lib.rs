//! Internal to tensorlint, with no stable API: operator schemas, shape rules and kernels.

pub mod schema;
