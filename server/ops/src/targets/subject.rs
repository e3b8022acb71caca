//! A node as the tests of one framework see it.

use std::borrow::Cow;
use std::ops::Deref;

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Fact, Tensor};

use super::TargetFault;
use crate::schema::Schema;
use crate::{Aspect, At, Call, Fault, Level, Site, Target, code};

static UNKNOWN: Fact = Fact::UNKNOWN;

/// A valid node, what ONNX makes of it, and the framework to compare that with.
pub(super) struct Subject<'a> {
    call: Call<'a>,
    pub site: &'a Site<'a>,
    pub schema: &'static Schema,
    pub outputs: &'a [Fact],
    pub target: Target,
}

/// One axis of a Slice whose bounds are numbers.
#[derive(Clone, Copy)]
pub(super) struct Cut {
    /// Its position in the lists of bounds.
    pub place: usize,
    pub size: Option<i64>,
    pub start: i64,
    pub end: i64,
    pub step: i64,
}

impl<'a> Deref for Subject<'a> {
    type Target = Call<'a>;

    fn deref(&self) -> &Call<'a> {
        &self.call
    }
}

impl<'a> Subject<'a> {
    pub fn new(site: &'a Site<'a>, outputs: &'a [Fact], target: Target) -> Option<Subject<'a>> {
        Some(Subject { call: Call::of(site.node, site.resolved), site, schema: site.resolved.schema?, outputs, target })
    }

    pub fn fact(&self, operand: usize) -> &'a Fact {
        self.site.inputs.get(operand).copied().flatten().unwrap_or(&UNKNOWN)
    }

    pub fn result(&self) -> &'a Fact {
        self.outputs.first().unwrap_or(&UNKNOWN)
    }

    pub fn dtype(&self, operand: usize) -> Option<DType> {
        self.fact(operand).dtype()
    }

    pub fn shape(&self, operand: usize) -> Option<&'a [Dim]> {
        self.fact(operand).shape()
    }

    pub fn constant(&self, operand: usize) -> Option<&'a Tensor> {
        self.fact(operand).constant()
    }

    /// A list of integers that older versions take as `attribute`, and newer ones as `operand`.
    pub fn list(&self, attribute: &str, operand: usize) -> Option<Cow<'a, [i64]>> {
        self.ints(attribute).map(Cow::Borrowed).or_else(|| self.constant(operand)?.ints())
    }

    /// An operand's name in backquotes.
    pub fn name(&self, operand: usize) -> String {
        self.node().input(operand).map_or_else(|| "an operand".into(), |name| name.quoted())
    }

    /// Whether an attribute is left to its default.
    pub fn omits(&self, attribute: &str) -> bool {
        self.node().attribute(attribute).is_none()
    }

    /// Whether every operand is a constant, so that an importer computes the node with other code than at run time.
    pub fn is_folded(&self) -> bool {
        self.site.inputs.iter().flatten().all(|fact| fact.is_constant())
    }

    /// The `axis` attribute, and the first operand's size along it.
    pub fn along_axis(&self) -> Option<(usize, &'a Dim)> {
        let shape = self.shape(0)?;
        let axis = self.int("axis")?.checked_rem_euclid(shape.len() as i64)? as usize;
        Some((axis, &shape[axis]))
    }

    /// The axes of a Slice, if its bounds are known.
    pub fn cuts(&self) -> Option<Vec<Cut>> {
        let (shape, starts, ends) = (self.shape(0)?, self.list("starts", 1)?, self.list("ends", 2)?);
        let entry = |name, operand, place: usize, default: i64| match self.list(name, operand) {
            None if !self.has(operand) => Some(default),
            list => list?.get(place).copied(),
        };
        let cut = |(place, (&start, &end)): (usize, (&i64, &i64))| {
            let axis = entry("axes", 3, place, place as i64)?.checked_rem_euclid(shape.len() as i64)?;
            Some(Cut { place, size: shape[axis as usize].as_i64(), start, end, step: entry("steps", 4, place, 1)? })
        };
        starts.iter().zip(ends.iter()).enumerate().map(cut).collect()
    }

    /// A fault whose message is the framework's name and then `what`.
    pub fn says(&self, level: Level, what: impl AsRef<str>) -> TargetFault {
        let code = if level.is_error() { code::UNSUPPORTED_ON_TARGET } else { code::DIFFERS_ON_TARGET };
        let fault = Fault::new(level, code, format!("{} {}", self.target.release(), what.as_ref()));
        TargetFault { fault, preconditions: Vec::new(), topic: None, rewrite: None }
    }

    /// The framework refuses the node because of one aspect of an operand.
    pub fn refuses(&self, operand: usize, aspect: Aspect, what: impl AsRef<str>) -> TargetFault {
        let mut fault = self.says(Level::Invalid, what);
        if self.has(operand) {
            fault.fault = fault.fault.at(At::Input(operand)).blaming([aspect.of(operand)]);
        }
        fault
    }
}
