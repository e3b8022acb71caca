//! Internal to tensorlint, with no stable API: running a model.
//!
//! [`run`] evaluates each node with the rule and kernel that constant folding uses, shows what it gives to an
//! [`Observer`], and drops each value after its last use. Whatever cannot be computed, such as a result of an absent
//! weight or of an op with no kernel, keeps its type and is unknown from there on. Nothing here knows of editing.

mod observer;
mod precision;
mod runner;
mod schedule;
mod values;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use rustc_hash::FxHashMap;
use tensorlint_graph::{Fact, Model, Name};

pub use self::observer::{NoObserver, NodeRun, Observer, ScopeKey};

/// How far a run may go.
#[derive(Clone, Debug)]
pub struct Limits {
    /// The most elements in one tensor.
    pub elements: usize,
    /// The budget for kernels and loop iterations, in elements read and written.
    pub work: u64,
    /// The budget for nodes in subgraphs and calls. Functions that call each other twice over would never end.
    pub nested_nodes: u64,
    /// Set from another thread to stop the run.
    pub cancel: Arc<AtomicBool>,
}

impl Default for Limits {
    fn default() -> Limits {
        let elements = tensorlint_graph::limits::ELEMENTS;
        Limits { elements, work: u64::MAX, nested_nodes: 2_000_000, cancel: Arc::default() }
    }
}

/// What to run a model on.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// An input that is not here gets its default, or else is unknown.
    pub inputs: FxHashMap<Name, Fact>,
    /// For random ops.
    pub seed: u64,
    pub limits: Limits,
    /// Leaves each decoded weight with the model, for further runs. Otherwise it goes after its last use.
    pub keeps_weights: bool,
    /// Computes only what inference would, and finds the range of every other value. The inputs may be ranges too.
    pub only_ranges: bool,
    /// Shows the observer the steps of each node that is written in terms of other ops.
    pub keeps_steps: bool,
}

/// What a run gave.
pub struct Finished {
    /// One for each output of the main graph.
    pub outputs: Vec<Fact>,
    /// What is left of [`Limits::work`].
    pub work_left: u64,
}

/// The run was stopped through [`Limits::cancel`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cancelled;

/// Runs `model`, whose nodes must come after those whose results they read.
pub fn run(model: &Model, request: &Request, observer: &mut dyn Observer) -> Result<Finished, Cancelled> {
    runner::Runner::new(model, request, observer).run_main()
}
