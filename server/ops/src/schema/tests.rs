//! The embedded data against facts stated in ONNX's specification.

use super::*;

fn all() -> impl Iterator<Item = &'static Schema> {
    domains().flat_map(|domain| names(domain).flat_map(move |name| versions(domain, name)))
}

#[test]
fn every_line_parses_and_is_found_again() {
    assert_eq!(all().count(), include_str!("schemas.tsv").lines().count() - 1);
    for schema in all() {
        assert!(std::ptr::eq(lookup(schema.domain, schema.name, schema.since).unwrap(), schema));
        assert!(schema.inputs.iter().chain(&schema.outputs).all(|formal| formal.constraint < schema.constraints.len()));
        assert!(summary(schema.domain, schema.name).is_some(), "{} has no summary", schema.name);
    }
}

#[test]
fn an_opset_selects_the_newest_version_not_after_it() {
    assert_eq!(lookup("", "Conv", 21).unwrap().since, 11);
    assert!(lookup("", "Gelu", 19).is_none());
    assert!(lookup("", "Upsample", 13).unwrap().deprecated);
    assert!(lookup("", "LayerNormalization", 16).unwrap().runtime_only);
    assert!(!lookup("ai.onnx", "LayerNormalization", 17).unwrap().runtime_only);
    assert!(versions("", "Convolve").is_empty());
    assert_eq!([latest_opset(""), latest_opset("ai.onnx.ml"), latest_opset("mine")], [Some(29), Some(5), None]);
}

#[test]
fn only_a_variadic_formal_repeats() {
    let (looping, conv) = (lookup("", "Loop", 16).unwrap(), lookup("", "Conv", 11).unwrap());
    assert_eq!(looping.input(9).map(|formal| (formal.name, formal.homogeneous)), Some(("v_initial", false)));
    assert_eq!(looping.max_inputs, usize::MAX);
    assert_eq!(conv.input(2).unwrap().arity, Arity::Optional);
    assert!(conv.input(3).is_none());
}

#[test]
fn defaults_have_the_kind_of_their_attribute() {
    let default = |op, name| lookup("", op, 17).unwrap().attribute(name).unwrap().default.clone();
    assert_eq!(default("LayerNormalization", "epsilon"), Some(1e-5.into()));
    assert_eq!(default("Conv", "auto_pad"), Some("NOTSET".into()));
    assert_eq!(default("MeanVarianceNormalization", "axes"), Some(vec![0, 2, 3].into()));
    assert_eq!(default("Conv", "strides"), None);
}

#[test]
fn a_constraint_allows_what_could_still_fit() {
    let input = |domain, op| {
        let schema = versions(domain, op).last().unwrap();
        &schema.constraints[schema.inputs[0].constraint]
    };
    let (float, bool) = (Type::tensor(DType::Float, None), Type::tensor(DType::Bool, None));
    assert!(input("", "Sqrt").allows(&float) && input("", "Sqrt").allows(&Type::tensor(None, None)));
    assert!(!input("", "Sqrt").allows(&bool) && !input("", "Sqrt").allows(&Type::Sequence(Box::default())));
    assert!(input("", "SequenceAt").allows(&Type::Sequence(Box::default())));
    assert!(!input("", "SequenceAt").allows(&Type::tensor(None, None)));
    assert!(input("ai.onnx.ml", "CastMap").allows(&Type::Map(Some(DType::Int64), Box::new(float.clone()))));
    assert!(!input("ai.onnx.ml", "CastMap").allows(&Type::Map(Some(DType::String), Box::new(float))));
}

#[test]
fn the_default_of_a_string_attribute_is_among_its_choices() {
    for schema in all().filter(|schema| !schema.runtime_only) {
        for attribute in &schema.attributes {
            let choices = allowed_values(schema.name, attribute.name);
            // GRU-1 misspells its default direction.
            if let Some(AttrValue::String(default)) = &attribute.default
                && &**default != "foward"
            {
                assert!(choices.is_empty() || choices.contains(&&**default), "{} {}", schema.name, attribute.name);
            }
        }
    }
}

#[test]
fn links_lead_to_the_version_in_force() {
    let url = |domain, op, opset| lookup(domain, op, opset).unwrap().url();
    assert_eq!(url("", "Conv", 13).unwrap(), "https://onnx.ai/onnx/operators/onnx__Conv.html#conv-11");
    assert_eq!(url("", "SimplifiedLayerNormalization", 13), None);
}

#[test]
fn each_attribute_of_the_default_domain_has_a_meaning() {
    for schema in names("").flat_map(|op| versions("", op)).filter(|schema| !schema.runtime_only) {
        for attribute in &schema.attributes {
            assert!(attribute_meaning(schema.name, attribute.name).is_some(), "{} of {}", attribute.name, schema.name);
        }
    }
}
