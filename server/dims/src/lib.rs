//! Internal to tensorlint, with no stable API: symbolic integers.
