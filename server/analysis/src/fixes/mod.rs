//! Building repairs, trying them on a fork, and applying them in bulk.

mod all;
mod plan;
mod sort;
mod trial;

pub(crate) use all::fix_all;
pub(crate) use plan::Plan;
pub(crate) use trial::{Tally, offers, try_repair};
