//! The forms that real graphs produce, and how they must read.

use tensorlint_dims::{Comparison, Dim, Symbol};

pub fn dim(text: &str) -> Dim {
    Dim::parse(text).unwrap()
}

#[test]
fn five_strided_convolutions_are_one_division() {
    let size = (0..5).fold(dim("H"), |size, _| (size + 2 - 3).floor_div(&2.into()) + 1);
    assert_eq!(size.to_string(), "(H+31)//32");
}

#[test]
fn expressions_print_as_a_person_would_write_them() {
    for (text, printed) in [
        ("(H-3)//2+1", "(H-1)//2"),
        ("H+(32-H%32)%32", "32*((H+31)//32)"),
        ("-(-H//4)", "(H+3)//4"),
        ("H-H//2*2", "H%2"),
        ("3+seq+past", "past+seq+3"),
        ("-N+4", "4-N"),
        ("0-H//2", "-(H//2)"),
        ("(6*N*T)//(4*T)", "3*N//2"),
        ("(a*c+b*c)//(a+b)", "c"),
        ("min(512,min(T,600))", "min(T,512)"),
        ("N*T+N*P", "N*(P+T)"),
        ("8*N*(H-2)*(W-2)", "8*N*(H-2)*(W-2)"),
        ("max(T,0)", "T"),
        ("`batch size`*`in`", "`batch size`*`in`"),
    ] {
        assert_eq!(dim(text).to_string(), printed, "{text}");
    }
}

#[test]
fn related_terms_cancel_in_proofs() {
    assert_eq!(dim("H-H//2").compare(&dim("(H+1)//2")), Comparison::Equal);
    assert_eq!(dim("2*(H//2)").compare(&dim("7")), Comparison::Different);
    assert_eq!(dim("2*(H//2)").prove_le(&dim("H")), Some(true));
    assert_eq!(dim("N*min(T,512)").prove_le(&dim("N*T")), Some(true));
    assert_eq!(dim("N").compare(&dim("M")), Comparison::CannotTell);
    assert_eq!(Dim::UNKNOWN.compare(&Dim::UNKNOWN), Comparison::CannotTell);
}

#[test]
fn broadcasting_keeps_both_symbols_unless_one_decides() {
    let both = dim("N").broadcast(&dim("M"));
    assert_eq!(both.to_string(), "max(M,N)");
    assert_eq!(both.substitute(&|symbol| Some(i64::from(symbol.name() == "N").into())), Dim::ZERO);
    assert_eq!(both.broadcast(&dim("N")), both);
    assert_eq!(dim("min(T,512)").broadcast(&dim("T")), dim("T"));
}

#[test]
fn overflow_and_oversized_expressions_are_unknown() {
    assert!((Dim::from(i64::MAX) + 1).is_unknown());
    assert!((dim("N") * i64::MAX * 2).is_unknown());
    assert!(dim("N").floor_div(&Dim::ZERO).is_unknown());
    assert!((0..64).fold(dim("a+b"), |size, _| &size * &size).is_unknown());
    assert_eq!(Dim::parse(&"(".repeat(100_000)), None);
}

#[test]
fn origins_are_joined_unless_one_operand_is_picked() {
    let (first, second) = (dim("N").with_origin(1), dim("N+1").with_origin(2));
    assert_eq!((&second - &first).origin(), 3);
    assert_eq!(first.max(&second).origin(), 2);
    assert_eq!(first, dim("N"));
}

#[test]
fn a_dim_with_a_nameless_symbol_prints_as_unknown() {
    assert_eq!((Dim::from(Symbol::opaque(7)) + 1).to_string(), "?");
    assert_eq!(Dim::from(Symbol::unnamed("X", 0)).to_string(), "?");
}

#[test]
fn complementary_slices_add_up_to_the_whole() {
    assert_eq!(dim("min(T,3)+max(T-3,0)").simplified(), dim("T"));
    assert_eq!(dim("H//4-H//8").simplified(), dim("(H+4)//8"));
}

#[test]
fn the_size_of_an_axis_is_not_negative() {
    assert_eq!(dim("H-2").max(&Dim::ZERO).to_string(), "max(H-2,0)");
    assert_eq!((dim("H-2").as_size() * dim("W")).max(&Dim::ZERO), dim("(H-2)*W"));
    assert_eq!(dim("L").min(&dim("2*L-1").as_size()), dim("L"));
}
