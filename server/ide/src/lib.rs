//! Internal to tensorlint, with no stable API: editor features as plain data.
