//! Internal to tensorlint, with no stable API: incremental inference, diagnostics and fixes.
