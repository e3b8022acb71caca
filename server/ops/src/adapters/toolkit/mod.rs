//! What every framework's adapters are written with.

mod arguments;
pub(crate) mod attention;
pub(crate) mod attributes;
pub(crate) mod facts;
pub(crate) mod formula;
pub(crate) mod layouts;
pub(crate) mod normalizing;
pub(crate) mod rearranging;
pub(crate) mod recurrent;
pub(crate) mod steps;
pub(crate) mod windows;
