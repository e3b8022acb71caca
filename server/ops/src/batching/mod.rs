//! Making a node that was traced on one sample work on a batch of them, each on its own.
//!
//! A size of 1 leaves no trace in a shape, so the batch is followed node by node: each value that depends on it has a
//! [`Placement`]. Such a value keeps its rank, and one of its axes grows. An op's hook ([`crate::Op::batches`]) says
//! where its results have the batch, and mends whatever holds the old size. An op without a hook works element by
//! element, or else takes the batch first.

pub(crate) mod arranging;
pub(crate) mod computing;
pub(crate) mod indexing;
mod rows;

use std::ops::{Deref, DerefMut};

use tensorlint_dims::{Dim, Symbol};
use tensorlint_graph::{Fact, Name, Node, Type};

pub use self::rows::Placement;
use self::rows::Rows;
use crate::rewriting::{Builder, Hindrance, Original, Rewritten, Subject, Val};
use crate::{Resolved, Trait};

const MIXES: &str = "works across the batch, so a sample's result would depend on the others";

/// What is known of the batch around a node.
pub struct Batch<'a> {
    /// One for each operand.
    pub operands: &'a [Option<Placement>],
    /// Whether each result is an output of the model.
    pub is_output: &'a [bool],
    /// A value that the node can read, and its axis that is the batch alone.
    pub source: Option<(Name, usize)>,
    /// The opset of the default domain.
    pub opset: i64,
}

/// The nodes that stand for one node, and where each of its results has the batch.
pub struct Batched {
    pub nodes: Vec<Node>,
    pub results: Vec<Option<Placement>>,
}

/// Rewrites a node of which some operand has the batch. The facts of `original` are those of one sample.
pub fn batch_node(original: Original<'_>, resolved: Resolved, batch: &Batch<'_>) -> Result<Batched, Hindrance> {
    let op = resolved.op.ok_or("is not an operator that tensorlint knows")?;
    if original.node.subgraphs().next().is_some() {
        return Err("has a body that reads the batch".into());
    }
    let builder = Builder::new(original, batch.opset);
    let mut node = Batching::new(Subject::new(&builder, original.node.clone(), resolved), batch)?;
    match op.batches {
        Some(hook) => hook(&mut node)?,
        None if op.has(Trait::Broadcasts) => computing::broadcast(&mut node)?,
        None if op.has(Trait::Elementwise) || op.has(Trait::Copies) => computing::keep(&mut node)?,
        None => computing::batch_first(&mut node)?,
    }
    node.finish(batch.is_output)?;
    Ok(Batched { nodes: builder.finish()?, results: node.results })
}

/// A node on its way to a batch.
pub(crate) struct Batching<'a> {
    subject: Subject<'a>,
    /// `None` for one that is left out, or whose rank is not known.
    operands: Vec<Option<Rows<'a>>>,
    results: Vec<Option<Placement>>,
    /// The size of the batch, as a vector of one element.
    size: Rewritten<Val<'a>>,
    /// False in a function, which cannot read the model's inputs.
    has_source: bool,
}

impl<'a> Deref for Batching<'a> {
    type Target = Subject<'a>;

    fn deref(&self) -> &Subject<'a> {
        &self.subject
    }
}

impl DerefMut for Batching<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.subject
    }
}

/// Stands for the size of the batch in the builder's facts.
fn batch_dim() -> Dim {
    Symbol::named("the batch").into()
}

impl<'a> Batching<'a> {
    fn new(subject: Subject<'a>, batch: &Batch<'_>) -> Rewritten<Batching<'a>> {
        let (builder, mut operands) = (subject.builder, Vec::new());
        for (index, &placement) in batch.operands.iter().enumerate() {
            let rows =
                subject.optional(index).map(|value| Rewritten::Ok(Rows { value, dims: value.dims()?, placement }));
            operands.push(if placement.is_some() { rows.transpose()? } else { rows.and_then(Result::ok) });
        }
        for rows in operands.iter().flatten().filter(|rows| rows.placement.is_some()) {
            builder.set_fact(rows.value.name, rows.fact());
        }
        let size = match batch.source {
            Some((name, axis)) => {
                if builder.fact(name) == Fact::UNKNOWN {
                    builder.set_fact(name, Type::tensor(None, None).into());
                }
                Ok(builder.value(name).size(axis as i64))
            }
            None => operands.iter().flatten().find_map(Rows::batch_size).ok_or("cannot tell the batch's size".into()),
        };
        if let Ok(size) = &size {
            builder.set_fact(size.name, Fact::sizes(vec![batch_dim()]));
        }
        Ok(Batching {
            results: vec![None; subject.node.outputs.len()],
            subject,
            operands,
            size,
            has_source: batch.source.is_some(),
        })
    }

    fn batch_size(&self) -> Rewritten<Val<'a>> {
        self.size.clone()
    }

    fn rows(&self, index: usize) -> Rewritten<Rows<'a>> {
        match self.operands.get(index) {
            Some(Some(rows)) => Ok(rows.clone()),
            _ => self.input(index).and_then(|value| Ok(Rows { value, dims: value.dims()?, placement: None })),
        }
    }

    fn set_rows(&mut self, index: usize, rows: Rows<'a>) {
        self.set_input(index, rows.value);
        self.operands[index] = Some(rows);
    }

    fn placement(&self, index: usize) -> Option<Placement> {
        self.operands.get(index)?.as_ref()?.placement
    }

    /// Fails if an operand other than `allowed` has the batch.
    fn only_in(&self, allowed: &[usize]) -> Rewritten {
        match (0..self.operands.len()).find(|index| !allowed.contains(index) && self.placement(*index).is_some()) {
            Some(index) => {
                Err(format!("would need another {} for each sample", self.node.inputs[index].quoted()).into())
            }
            None => Ok(()),
        }
    }

    /// Where the first operand has the batch. No other may have it.
    fn of_first(&self) -> Rewritten<Placement> {
        self.only_in(&[0])?;
        Ok(self.placement(0).ok_or("has no operand with the batch")?)
    }

    /// Gives an operand the batch at `wanted`, by moving it there or by repeating what all samples share.
    fn place(&mut self, index: usize, wanted: Placement) -> Rewritten {
        let placed = self.rows(index)?.placed(wanted, self.batch_size())?;
        self.set_rows(index, placed);
        Ok(())
    }

    /// Makes sure that an operand does not have the batch in `axes`, which the node works along.
    fn keep_out_of(&mut self, index: usize, axes: &[usize]) -> Rewritten {
        let rows = self.rows(index)?;
        if !rows.placement.is_some_and(|placement| axes.contains(&placement.axis)) {
            return Ok(());
        }
        let free = (0..rows.dims.len()).filter(|axis| !axes.contains(axis) && !rows.has_own_axis());
        let axis = free.min_by_key(|&axis| rows.dims[axis] != Dim::ONE).ok_or(MIXES)?;
        self.place(index, Placement::guessed(axis, 1))
    }

    /// Every result has the batch at `placement`.
    fn give(&mut self, placement: Placement) -> Rewritten {
        self.results.fill(Some(placement));
        Ok(())
    }

    /// Adds the node. An output of the model gets the batch first, unless the batch has an axis of its own there.
    fn finish(&mut self, is_output: &[bool]) -> Rewritten {
        let mut moved = Vec::new();
        for (index, placement) in self.results.iter().enumerate().filter(|(index, _)| is_output[*index]) {
            let rows = Rows { value: self.result(index)?, dims: self.result(index)?.dims()?, placement: *placement };
            if placement.is_some_and(|it| (it.axis, it.outer) != (0, 1)) && !rows.has_own_axis() {
                moved.push((index, rows));
            }
        }
        if !self.is_replaced {
            self.builder.push(self.node.clone());
        }
        for (index, rows) in moved {
            let (output, first) = (rows.value.name, Placement::guessed(0, 1));
            let inner = self.builder.fresh("unsorted", rows.fact());
            self.builder.rename(output, inner);
            let sorted = Rows { value: self.builder.value(inner), ..rows }.placed(first, self.batch_size())?;
            self.builder.push(Node::new("Identity", &[sorted.value.name], &[output]));
            self.results[index] = Some(first);
        }
        Ok(())
    }
}
