//! Every simplification, bound and proof must agree with plain arithmetic.

use proptest::prelude::*;
use tensorlint_dims::{Comparison, Condition, Dim, Requirements, Symbol, Verdict};

use crate::expression::{Expression, NAMES, config, expressions, size_of};

fn points() -> impl Strategy<Value = Vec<[i64; 3]>> {
    prop::collection::vec(prop::array::uniform3(prop_oneof![0..3i64, 0..40i64]), 12)
}

type Relation = (usize, Expression, Expression);

fn condition((kind, left, right): &Relation) -> Condition {
    [Condition::Equal, Condition::AtMost, Condition::Broadcasts, Condition::BroadcastsTo][*kind](
        left.dim(),
        right.dim(),
    )
}

fn is_met((kind, left, right): &Relation, sizes: &[i64]) -> Option<bool> {
    let (left, right) = (left.value(sizes)?, right.value(sizes)?);
    Some([left == right, left <= right, left == right || left == 1 || right == 1, left == right || left == 1][*kind])
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn normal_forms_and_bounds_keep_the_value(expression in expressions(3, true), points in points()) {
        let dim = expression.dim();
        for sizes in points.iter().filter(|_| !dim.is_unknown()) {
            let Some(value) = expression.value(sizes) else { continue };
            prop_assert_eq!(dim.evaluate(&|symbol| size_of(symbol, sizes)), Some(value), "{} at {:?}", dim, sizes);
            prop_assert!(dim.bounds().contains(value), "{dim} is {value}, outside {:?}", dim.bounds());
            prop_assert_eq!(dim.simplified().evaluate(&|symbol| size_of(symbol, sizes)), Some(value));
            let partly = dim.substitute(&|symbol| (symbol.name() == "a").then(|| sizes[0].into()));
            prop_assert_eq!(partly.substitute(&|symbol| size_of(symbol, sizes).map(Dim::from)).as_i64(), Some(value));
        }
    }

    #[test]
    fn printed_dims_read_back_with_the_same_value(expression in expressions(3, false), points in points()) {
        let dim = expression.dim();
        for sizes in points.iter().filter(|_| !dim.is_unknown()) {
            let Some(value) = expression.value(sizes) else { continue };
            let text = NAMES.iter().zip(sizes).rev().fold(dim.to_string().replace("max", "MAX"), |text, (name, size)| {
                text.replace(&format!("`{name}`"), name).replace(name, &size.to_string())
            });
            prop_assert_eq!(Dim::parse(&text.replace("MAX", "max")), Some(value.into()), "{} at {:?}", dim, sizes);
        }
    }

    #[test]
    fn huge_constants_never_wrap(left in expressions(2, false), right in expressions(1, false)) {
        let (left, right) = (left.with_extremes().dim().simplified(), right.with_extremes().dim());
        let mut requirements = Requirements::default();
        let conflicts = matches!(requirements.add(&Condition::AtMost(left.clone(), right.clone())), Verdict::Conflicts(_));
        prop_assert!(requirements.describe().iter().all(|described| !described.text.contains('?')));
        prop_assert_eq!(left.to_string() == "?", left.is_unknown());
        if let (Some(low), Some(high)) = (left.evaluate(&|_| Some(1)), right.evaluate(&|_| Some(1))) {
            prop_assert!(left.bounds().contains(low), "{left} is {low}, outside {:?}", left.bounds());
            prop_assert!(!conflicts || low > high);
        }
    }

    #[test]
    fn proofs_hold_at_every_size(left in expressions(2, true), right in expressions(2, true), points in points()) {
        let (first, second) = (left.dim(), right.dim());
        let (comparison, ordered, quotient) = (first.compare(&second), first.prove_le(&second), first.exact_div(&second));
        for sizes in &points {
            let (Some(left), Some(right)) = (left.value(sizes), right.value(sizes)) else { continue };
            prop_assert_ne!(comparison, if left == right { Comparison::Different } else { Comparison::Equal });
            prop_assert_ne!(ordered, Some(left > right));
            if right >= 0 {
                prop_assert_ne!(first.prove_le(&second.as_size()), Some(left > right));
                prop_assert!(left >= 0 || !first.is_non_negative_given(&second));
            }
            if let Some(quotient) = quotient.as_ref().and_then(|dim| dim.evaluate(&|symbol| size_of(symbol, sizes))) {
                prop_assert_eq!(quotient * right, left);
            }
        }
    }

    #[test]
    fn the_solver_never_rules_out_sizes_that_work(
        relations in (1..3usize).prop_flat_map(|names| {
            prop::collection::vec((0..4usize, expressions(names, true), expressions(names, true)), 1..4)
        })
    ) {
        let mut working: Vec<[i64; 3]> = (0..40).flat_map(|a| (0..6).map(move |b| [a, b, 0])).collect();
        let (mut requirements, mut kept) = (Requirements::default(), Vec::new());
        for relation in &relations {
            let still: Vec<_> = working.iter().copied().filter(|sizes| is_met(relation, sizes) == Some(true)).collect();
            match requirements.add(&condition(relation)) {
                Verdict::Conflicts(_) => {
                    prop_assert_eq!(still.first(), None);
                    continue;
                }
                Verdict::Pins(symbol, size) => prop_assert!(still.iter().all(|sizes| size_of(&symbol, sizes) == Some(size))),
                Verdict::Accepted => {}
            }
            working = still;
            kept.push(relation);
        }
        for (_, expression, _) in &kept {
            let tidy = requirements.tidy(&expression.dim());
            for sizes in working.iter().filter(|_| !tidy.is_unknown()) {
                prop_assert_eq!(tidy.evaluate(&|symbol| size_of(symbol, sizes)), expression.value(sizes));
            }
        }
        for described in requirements.describe() {
            for sizes in &working {
                prop_assert!(is_true(&described.text, sizes), "{} at {sizes:?}", described.text);
            }
        }
        if let Some(sample) = requirements.sample(&NAMES.map(Symbol::named), 3) {
            let sizes: Vec<i64> = sample.iter().map(|(_, size)| *size).collect();
            for relation in kept.iter().filter(|(_, left, right)| !left.dim().is_unknown() && !right.dim().is_unknown()) {
                prop_assert_ne!(is_met(relation, &sizes), Some(false), "at {:?}", sizes);
            }
        }
    }
}

/// Evaluates a described requirement. One with a `max` passes, as that may stand for a broadcast of 0 with 1.
fn is_true(text: &str, sizes: &[i64]) -> bool {
    let value = |text: &str| Dim::parse(text).and_then(|dim| dim.evaluate(&|symbol| size_of(symbol, sizes))).unwrap();
    let items = |list: &str| list.strip_suffix(')').unwrap().split(", ").map(value).collect::<Vec<_>>();
    text.contains("max")
        || text.split(" or ").any(|part| {
            if let Some((left, range)) = part.split_once(" not in range(") {
                return !(items(range)[0]..items(range)[1]).contains(&value(left));
            }
            if let Some((left, list)) = part.split_once(" in (") {
                return items(list).contains(&value(left));
            }
            let sides = |operator| part.split_once(operator).map(|(left, right)| value(left).cmp(&value(right)));
            let equal = sides(" == ").map(|order| order.is_eq());
            equal.or(sides(" <= ").map(|order| order.is_le())).or(sides(" >= ").map(|order| order.is_ge())).unwrap()
        })
}
