//! Tests of the analysis through its public interface.

mod incremental;
