//! How a rule says what execution would refuse.
//!
//! Each `why` completes a sentence that starts with the operator's name: "needs equal inner sizes". A condition that is
//! proved false is an error; one that cannot be told is kept as a requirement; one on an unknown dim is dropped.

use std::borrow::Cow;

use crate::Code;
use tensorlint_dims::{Condition, Dim};
use tensorlint_graph::{Shape, show_shape};

use super::Cx;
use crate::{Aspect, At, Blame, Fault, Level, Requirement, code};

/// Reporting.
impl Cx<'_> {
    /// An operand's name in backquotes, for a message.
    pub fn name(&self, operand: usize) -> String {
        let named = self.outer_operand(operand).and_then(|outer| self.frame.site.node.input(outer));
        named.map_or_else(|| "an operand".into(), |name| name.quoted())
    }

    /// An operand's name and type, for a message: `` `x` is float[N,3] ``.
    pub fn show(&self, operand: usize) -> String {
        format!("{} is {}", self.name(operand), self.type_name(&self.fact(operand).ty))
    }

    /// The operator as the file spells it.
    pub fn title(&self) -> String {
        self.frame.site.node.op.plain()
    }

    /// Reports a fault whose message is complete.
    pub fn report(&mut self, fault: Fault) {
        let fault = self.outward(fault);
        self.record(fault);
    }

    /// Reports that the node fails, and stops the rule. `what` follows the operator's name. At an operand, it blames
    /// that operand's value.
    pub fn fail<T>(&mut self, code: Code, at: At, what: impl AsRef<str>) -> Option<T> {
        let aspect = if code == code::RANK_MISMATCH { Aspect::Rank } else { Aspect::Value };
        let blame = if let At::Input(operand) = at { Some(aspect.of(operand)) } else { None };
        self.report(
            Fault::new(Level::Fails, code, format!("{} {}", self.title(), what.as_ref())).at(at).blaming(blame),
        );
        None
    }

    /// As [`Cx::fail`], blaming whatever `sizes` were computed from.
    pub fn fail_on<T>(&mut self, code: Code, sizes: &[&Dim], what: impl AsRef<str>) -> Option<T> {
        let fault = self.fault_on(code, sizes, what.as_ref());
        self.record(fault);
        None
    }

    /// Reports that an attribute has a value that the op refuses, and stops the rule.
    pub fn bad_attribute<T>(&mut self, name: &str, what: impl AsRef<str>) -> Option<T> {
        self.fail(code::INVALID_ATTRIBUTE, At::attribute(name), what)
    }

    /// Reports evidence of a wrong result. `what` follows the operator's name.
    pub fn warn(&mut self, code: Code, at: At, what: impl AsRef<str>) {
        self.report(Fault::new(Level::Warning, code, format!("{} {}", self.title(), what.as_ref())).at(at));
    }

    /// Takes `steps` for a framework that runs on where they would fail with `code`. Such a failure becomes a warning
    /// that ends in `instead`, and what they need of symbolic sizes is not required.
    pub fn tolerating<T>(&mut self, code: Code, instead: &str, steps: impl FnOnce(&mut Self) -> T) -> T {
        let (faults, requirements) = (self.outcome.faults.len(), self.outcome.requirements.len());
        let result = steps(self);
        self.outcome.requirements.truncate(requirements);
        for fault in self.outcome.faults[faults..].iter_mut().filter(|fault| fault.code == code) {
            (fault.level, fault.message) = (Level::Warning, format!("{}; {instead}", fault.message));
        }
        result
    }

    /// Takes `steps`, and ends the message of each failure with how the op reads its operands, unless that is empty.
    pub fn reading<T>(&mut self, how: &str, steps: impl FnOnce(&mut Self) -> T) -> T {
        let (faults, requirements) = (self.outcome.faults.len(), self.outcome.requirements.len());
        let result = steps(self);
        let unproved = self.outcome.requirements[requirements..].iter_mut().filter_map(|it| it.fault.as_deref_mut());
        for fault in self.outcome.faults[faults..].iter_mut().chain(unproved) {
            if fault.level == Level::Fails && !how.is_empty() {
                fault.message += &format!("; {how}");
            }
        }
        result
    }

    /// As [`Cx::fail`], for a form that breaks the specification though neither onnx nor ONNX Runtime refuses it. In an
    /// ONNX file that is only a warning, and the rule may go on.
    pub fn disapprove(&mut self, code: Code, at: At, what: impl AsRef<str>) -> Option<()> {
        if !self.is_in_the_file() {
            return self.fail(code, at, what);
        }
        self.warn(
            code,
            at,
            format!("{}; onnx and ONNX Runtime let that pass, but other runtimes need not", what.as_ref()),
        );
        Some(())
    }

    /// Whether an error has been reported for this node.
    pub fn has_failed(&self) -> bool {
        self.outcome.has_error()
    }

    /// One fault gives one diagnostic, so only a node's first failure is kept.
    fn record(&mut self, fault: Fault) {
        if fault.level != Level::Fails || !self.has_failed() {
            self.outcome.faults.push(fault);
        }
    }

    /// `fault` in terms of the node in the file.
    fn outward(&self, mut fault: Fault) -> Fault {
        fault.blames = fault.blames.iter().filter_map(|b| Some(b.aspect.of(self.outer_operand(b.operand)?))).collect();
        if let At::Input(operand) = fault.at {
            fault.at = self.outer_operand(operand).map_or(At::Op, At::Input);
        }
        fault
    }

    fn sources(&self, size: &Dim) -> Vec<Blame> {
        self.frame.marks.map_or_else(Vec::new, |marks| marks.sources(size))
    }

    fn fault_on(&self, code: Code, sizes: &[&Dim], what: &str) -> Fault {
        let mut fault = Fault::new(Level::Fails, code, format!("{} {what}", self.title()));
        for blame in sizes.iter().flat_map(|size| self.sources(size)) {
            if !fault.blames.contains(&blame) {
                fault.blames.push(blame);
            }
        }
        fault
    }

    /// Names a size if it is simply a dim or an element of an operand: ``axis 1 of `h` is 768``.
    pub fn spell(&self, size: &Dim) -> Option<String> {
        let site = self.frame.site;
        let is_source = |blame: &Blame| {
            let fact = site.inputs.get(blame.operand).copied().flatten();
            match blame.aspect {
                Aspect::Dim(axis) => fact.and_then(|fact| fact.shape()?.get(axis)) == Some(size),
                Aspect::Element(at) => fact.is_some_and(|fact| match &fact.value {
                    tensorlint_graph::Value::Sizes(dims) => dims.get(at) == Some(size),
                    _ => fact
                        .constant()
                        .and_then(|t| t.ints()?.get(at).copied())
                        .is_some_and(|x| size.as_i64() == Some(x)),
                }),
                _ => false,
            }
        };
        let blame = self.sources(size).into_iter().find(is_source)?;
        let name = site.node.input(blame.operand)?.quoted();
        Some(match blame.aspect {
            Aspect::Dim(axis) => format!("axis {axis} of {name} is {size}"),
            Aspect::Element(at) if site.inputs[blame.operand]?.count() != Some(1) => {
                format!("element {at} of {name} is {size}")
            }
            _ => format!("{name} is {size}"),
        })
    }

    fn spell_pair(&self, a: &Dim, b: &Dim, relation: &str) -> String {
        match (self.spell(a), self.spell(b)) {
            (Some(a), Some(b)) => format!("{a} and {b}"),
            (Some(a), None) => format!("{a}, {relation} {b}"),
            (None, Some(b)) if relation == "not" => format!("{b}, not {a}"),
            (None, Some(b)) => format!("{b}, less than {a}"),
            (None, None) => format!("{a} is {relation} {b}"),
        }
    }
}

/// Conditions on sizes. Each returns false, or an unknown dim, if it is proved false.
impl Cx<'_> {
    /// The general form. `what` follows the operator's name, and is worded only when it is needed.
    pub fn require(&mut self, condition: Condition, code: Code, what: impl FnOnce(&Cx) -> String) -> bool {
        let holds = condition.holds();
        let (a, b) = condition.sides();
        if holds == Some(true) || (holds.is_none() && (a.is_unknown() || b.is_unknown())) {
            return true;
        }
        let fault = (holds.is_some() || self.is_tracing()).then(|| self.fault_on(code, &[a, b], &what(self)));
        match fault {
            Some(fault) if holds.is_some() => self.record(fault),
            fault => self.outcome.requirements.push(Requirement { condition, fault: fault.map(Box::new) }),
        }
        holds.is_none()
    }

    /// Requires `a == b`, and gives whichever of them says more.
    pub fn require_equal(&mut self, a: &Dim, b: &Dim, why: &str) -> Dim {
        let what = |cx: &Cx| format!("{why}, but {}", cx.spell_pair(a, b, "not"));
        if a != b && !self.require(Condition::Equal(a.clone(), b.clone()), code::SHAPE_MISMATCH, what) {
            return Dim::UNKNOWN;
        }
        if a.is_unknown() || (!a.is_printable() && b.is_printable()) { b.clone() } else { a.clone() }
    }

    /// Requires `a <= b`.
    pub fn require_at_most(&mut self, a: &Dim, b: &Dim, why: &str) -> bool {
        let what = |cx: &Cx| format!("{why}, but {}", cx.spell_pair(a, b, "more than"));
        self.require(Condition::AtMost(a.clone(), b.clone()), code::SHAPE_MISMATCH, what)
    }

    /// Requires that `size` is a multiple of `divisor`, and gives the quotient.
    pub fn require_multiple(&mut self, size: &Dim, divisor: &Dim, why: &str) -> Dim {
        let what = |cx: &Cx| {
            let size = cx.spell(size).map_or_else(|| format!("{size} is"), |named| format!("{named},"));
            format!("{why}, but {size} not a multiple of {divisor}")
        };
        let remainder = size.floor_mod(divisor).with_origin(size.origin() | divisor.origin());
        let fits = self.require(Condition::Equal(remainder, Dim::from(0i64)), code::SHAPE_MISMATCH, what);
        if fits { size.floor_div(divisor) } else { Dim::UNKNOWN }
    }

    /// Requires that `size` is not negative, and gives it back.
    pub fn require_size(&mut self, size: &Dim) -> Dim {
        let what = |cx: &Cx| {
            format!(
                "cannot make an axis of negative size, but {}",
                cx.spell(size).unwrap_or(format!("it would be {size}"))
            )
        };
        let fits = self.require(Condition::AtMost(Dim::from(0i64), size.clone()), code::NEGATIVE_SIZE, what);
        if fits { size.clone() } else { Dim::UNKNOWN }
    }

    /// Requires that an operand, if it is given and its rank is known, has exactly `shape`.
    pub fn require_shape(&mut self, operand: usize, shape: &[Dim], why: &str) {
        match self.shape(operand) {
            Some(actual) if actual.len() == shape.len() => actual.iter().zip(shape).for_each(|(a, b)| {
                self.require_equal(a, b, why);
            }),
            Some(_) => {
                let what = format!("{why}, but {}, not {}", self.show(operand), show_shape(shape));
                self.fail::<()>(code::RANK_MISMATCH, At::Input(operand), what);
            }
            None => {}
        }
    }

    /// The shape that `a` and `b` broadcast to, as in NumPy.
    pub fn broadcast(&mut self, a: &[Dim], b: &[Dim]) -> Shape {
        let rank = a.len().max(b.len());
        let one = Dim::from(1i64);
        let mut shape = Shape::with_capacity(rank);
        for back in (1..=rank).rev() {
            let at = |dims: &[Dim]| dims.len().checked_sub(back);
            shape.push(match (at(a).map_or(&one, |axis| &a[axis]), at(b).map_or(&one, |axis| &b[axis])) {
                (x, y) if *x == one && (*y != one || at(a).is_none()) => y.clone(),
                (x, y) if *y == one || x == y => x.clone(),
                (x, y) => {
                    let what = |cx: &Cx| {
                        let sizes = cx.spell_pair(x, y, "not");
                        format!("cannot broadcast {} with {}: {sizes}", show_shape(a), show_shape(b))
                    };
                    let fits = self.require(Condition::Broadcasts(x.clone(), y.clone()), code::SHAPE_MISMATCH, what);
                    if fits { x.broadcast(y) } else { Dim::UNKNOWN }
                }
            });
        }
        shape
    }

    /// Requires that an operand, if it is given and its rank is known, broadcasts to `shape` without changing it.
    pub fn require_broadcasts_to(&mut self, operand: usize, shape: &[Dim]) {
        let Some(from) = self.shape(operand) else { return };
        let lead = |cx: &Cx| {
            format!("cannot broadcast {} from {} to {}", cx.name(operand), show_shape(from), show_shape(shape))
        };
        if from.len() > shape.len() {
            self.fail::<()>(code::RANK_MISMATCH, At::Input(operand), format!("{}, which has fewer axes", lead(self)));
            return;
        }
        for (x, y) in from.iter().rev().zip(shape.iter().rev()).filter(|(x, y)| x != y) {
            let what = |cx: &Cx| format!("{}: {}", lead(cx), cx.spell_pair(x, y, "not"));
            self.require(Condition::BroadcastsTo(x.clone(), y.clone()), code::SHAPE_MISMATCH, what);
        }
    }
}

/// Conditions on ranks and axes. Each gives `None` after reporting a fault.
impl<'a> Cx<'a> {
    /// The dims of an operand that must have `rank`; unknown ones if its rank is unknown or it is left out.
    pub fn shape_of_rank(&mut self, operand: usize, rank: usize) -> Option<Cow<'a, [Dim]>> {
        match self.shape(operand) {
            None => Some(vec![Dim::UNKNOWN; rank].into()),
            Some(shape) if shape.len() == rank => Some(shape.into()),
            Some(_) => self.wrong_rank(operand, &rank.to_string()),
        }
    }

    /// The dims of an operand that must have at least `rank`. Also `None`, quietly, if its rank is unknown.
    pub fn shape_of_rank_at_least(&mut self, operand: usize, rank: usize) -> Option<&'a [Dim]> {
        let shape = self.shape(operand)?;
        if shape.len() >= rank { Some(shape) } else { self.wrong_rank(operand, &format!("{rank} or more")) }
    }

    /// Reports that an operand should have rank `wanted`, such as "3 or 4".
    pub fn wrong_rank<T>(&mut self, operand: usize, wanted: &str) -> Option<T> {
        let formal = self.call.schema.and_then(|schema| schema.input(operand)).filter(|_| !self.frame.is_nested());
        let role = formal.map_or_else(|| "an operand".into(), |formal| format!("its {}", formal.role()));
        let what =
            format!("needs {role} of rank {wanted}, but {}, of rank {}", self.show(operand), self.rank(operand)?);
        self.fail(code::RANK_MISMATCH, At::Input(operand), what)
    }

    /// An axis of a tensor of `rank`, counted from the end if negative. `at` is where the axis is written.
    pub fn axis(&mut self, axis: i64, rank: usize, at: At) -> Option<usize> {
        let count = rank as i64;
        if (-count..count).contains(&axis) {
            return Some(axis.rem_euclid(count) as usize);
        }
        let range =
            if rank == 0 { "there is none".into() } else { format!("it must be from {} to {}", -count, count - 1) };
        let message = format!("{} has no axis {axis} to work on: {}, so {range}", self.title(), self.show(0));
        let written = if let At::Input(operand) = at { Some(Aspect::Value.of(operand)) } else { None };
        let blames = written.into_iter().chain([Aspect::Rank.of(0)]);
        self.report(Fault::new(Level::Fails, code::INVALID_AXIS, message).at(at).blaming(blames));
        None
    }

    /// As [`Cx::axis`], for the int attribute `name`.
    pub fn axis_attribute(&mut self, name: &str, rank: usize) -> Option<usize> {
        let axis = self.int(name)?;
        if let Ok(axis) = usize::try_from(axis)
            && axis < rank
        {
            return Some(axis);
        }
        self.axis(axis, rank, At::attribute(name))
    }

    /// As [`Cx::axis`], for several that must all differ. Their order is kept.
    pub fn axes(&mut self, axes: &[i64], rank: usize, at: At) -> Option<Vec<usize>> {
        let mut found = Vec::new();
        for &written in axes {
            let axis = self.axis(written, rank, at)?;
            if found.contains(&axis) {
                return self.fail(code::INVALID_AXIS, at, format!("is given axis {axis} twice"));
            }
            found.push(axis);
        }
        Some(found)
    }
}
