//! Internal to tensorlint, with no stable API: file readers and writers.
