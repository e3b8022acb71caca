//! Internal to tensorlint, with no stable API: types, tensors, nodes and graphs.
