//! Trying fixes on a fork of the analysis, and applying them in bulk.

mod all;
mod candidates;
mod grounds;
mod guards;
mod sizes;
mod trial;
