//! What the solver makes of the conditions that real graphs produce.

use tensorlint_dims::Condition::{self, AtMost, Broadcasts, Equal};
use tensorlint_dims::{Dim, Requirements, Symbol, Verdict};

use crate::examples::dim;

fn accepting(conditions: &[Condition]) -> Requirements {
    let mut requirements = Requirements::default();
    for condition in conditions {
        assert_eq!(requirements.add(condition), Verdict::Accepted, "{condition:?}");
    }
    requirements
}

fn texts(conditions: &[Condition]) -> Vec<String> {
    accepting(conditions).describe().into_iter().map(|described| described.text).collect()
}

#[test]
fn skip_connections_ask_for_a_multiple() {
    let skips =
        [Equal(dim("2*(H//8)"), dim("H//4")), Equal(dim("2*(H//4)"), dim("H//2")), Equal(dim("2*(H//2)"), dim("H"))];
    assert_eq!(texts(&skips), ["H % 8 == 0"]);
    assert_eq!(accepting(&skips).describe()[0].words, "H must be a multiple of 8");
    assert_eq!(accepting(&skips).sample(&[Symbol::named("H")], 3), Some(vec![(Symbol::named("H"), 8)]));
}

#[test]
fn only_the_tightest_limits_are_described() {
    let limits = [AtMost(dim("1"), dim("H")), AtMost(dim("1"), dim("(H-1)//2")), AtMost(dim("H"), dim("512"))];
    assert_eq!(texts(&limits), ["H >= 3", "H <= 512"]);
    assert_eq!(texts(&[AtMost(dim("p+s"), dim("99")), AtMost(dim("p+s-1"), dim("63"))]), ["p+s <= 64"]);
    assert_eq!(texts(&[Broadcasts(dim("seq"), dim("min(seq,512)"))]), ["seq <= 512"]);
    assert_eq!(texts(&[Broadcasts(dim("N"), dim("4"))]), ["N in (1, 4)"]);
}

#[test]
fn a_named_dim_is_pinned_once_and_never_deduced() {
    let mut requirements = Requirements::default();
    assert_eq!(requirements.add(&Equal(dim("192*N"), dim("192"))), Verdict::Pins(Symbol::named("N"), 1));
    assert_eq!(requirements.add(&Equal(dim("N"), dim("1"))), Verdict::Accepted);
    assert_eq!(requirements.add(&Equal(dim("N"), dim("2"))), Verdict::Conflicts(vec![0]));
    assert_eq!(requirements.deduced(), []);
}

#[test]
fn a_conflict_through_a_relation_names_every_step_and_changes_nothing() {
    let mut requirements = accepting(&[Equal(dim("M"), dim("N")), AtMost(dim("M"), dim("3"))]);
    let before = requirements.describe();
    assert_eq!(requirements.add(&Equal(dim("N"), dim("5"))), Verdict::Conflicts(vec![0, 1]));
    assert_eq!(requirements.describe(), before);
}

#[test]
fn unnamed_dims_are_deduced_through_chains() {
    let [first, second, third] = [0, 1, 2].map(|axis| Symbol::unnamed("W", axis));
    let of = |symbol: &Symbol| Dim::from(symbol.clone());
    let requirements =
        accepting(&[Equal(of(&first), of(&second)), Equal(of(&second) * 2, dim("512")), Equal(dim("N+1"), of(&third))]);
    assert_eq!(requirements.deduced(), [(first, dim("256")), (second, dim("256")), (third, dim("N+1"))]);
}

#[test]
fn samples_meet_relations_between_dims() {
    let requirements = accepting(&[Equal(dim("total"), dim("64*heads")), AtMost(dim("5"), dim("heads"))]);
    let symbols = ["total", "heads"].map(Symbol::named);
    let sizes: Vec<i64> = requirements.sample(&symbols, 2).unwrap().into_iter().map(|(_, size)| size).collect();
    assert_eq!(sizes, [320, 5]);
}

#[test]
fn cases_that_the_requirements_rule_out_are_not_shown() {
    let requirements = accepting(&[AtMost(dim("seq"), dim("512")), AtMost(dim("29"), dim("H"))]);
    assert_eq!(requirements.tidy(&dim("min(seq,512)")), dim("seq"));
    assert_eq!(requirements.tidy(&dim("min(seq,100)")), dim("min(seq,100)"));
    assert_eq!(requirements.tidy(&(dim("H-7").trunc_div(&dim("4")) + 1)).to_string(), "(H-3)//4");
}
