//! Tests of the analysis through its public interface.

mod fixtures;
mod floods;
mod incremental;
mod pages;
mod probing;
mod support;
