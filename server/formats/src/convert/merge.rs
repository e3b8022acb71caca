//! Carrying an edit of a model's text over to the model, so that whatever the text does not show stays as it was.
//!
//! It is a three-way merge of the *original* message, the message that its text spelled *before* the edit, and the one
//! that it spells *after*. A field that is the same before and after keeps its original bytes. That one rule preserves
//! doc strings, metadata, unknown fields, NaN payloads and the choice of `raw_data`, without a list of them.

use std::collections::BTreeSet;
use std::path::PathBuf;

use bytes::Bytes;
use rustc_hash::FxHashMap;

use super::pairing::pair;
use crate::onnx_binary::read::VALUE_FIELDS;
use crate::onnx_binary::tensor::DATA_FIELDS;
use crate::protobuf::schema::{
    Schema, annotation, attribute, dimension, entry, graph, model, node, tensor, value_info,
};
use crate::protobuf::{Message, Parsed, Value};

/// An edited model.
pub struct Merged {
    pub model: Message,
    /// Whether a part of the original is gone, which undoing the edit in the text alone might not bring back.
    pub dropped: bool,
    /// The files, besides the original, whose weights the model now holds.
    pub borrowed_from: Vec<PathBuf>,
}

/// Merges three `ModelProto`s.
pub fn merge(original: &Bytes, before: &Message, after: &Message) -> Parsed<Merged> {
    let mut merger = Merger { dropped: false };
    let model = merger.message(&model::SCHEMA, original, before, after)?;
    Ok(Merged { model, dropped: merger.dropped, borrowed_from: Vec::new() })
}

struct Merger {
    dropped: bool,
}

impl Merger {
    fn message(
        &mut self,
        schema: &'static Schema,
        original: &Bytes,
        before: &Message,
        after: &Message,
    ) -> Parsed<Message> {
        let mut merged = Message::parse(schema, original)?;
        let mut changed: BTreeSet<u32> = before.0.iter().chain(&after.0).map(|field| field.0).collect();
        changed.retain(|&number| !before.all(number).eq(after.all(number)));
        changed.extend(replaced_together(schema, &changed));
        let mut renames = Vec::new();
        for number in changed {
            let originals: Vec<_> = merged.all(number).cloned().collect();
            let (old, new): (Vec<_>, Vec<_>) = (before.all(number).collect(), after.all(number).collect());
            let values = match (schema.child(number), &old[..], &new[..]) {
                (Some((child, true)), ..) if originals.len() == old.len() => {
                    let partners = pair(child, &old, &new);
                    self.dropped |= partners.iter().flatten().count() < old.len();
                    let mut values = Vec::with_capacity(new.len());
                    for (&item, partner) in new.iter().zip(partners) {
                        renames.extend(partner.map(|at| (number, old[at], item)));
                        values.push(match partner {
                            Some(at) => self.value(child, &originals[at..=at], old[at], item)?,
                            None => item.clone(),
                        });
                    }
                    values
                }
                (Some((child, false)), [old], [new]) => vec![self.value(child, &originals, old, new)?],
                (child, ..) => {
                    let holds_data = child.is_some() || (schema.is(&tensor::SCHEMA) && DATA_FIELDS.contains(&number));
                    self.dropped |= holds_data && !originals.is_empty();
                    restore_strings(&originals, &old, &new)
                }
            };
            merged.0.retain(|field| field.0 != number);
            merged.0.extend(values.into_iter().map(|value| (number, value)));
        }
        if schema.is(&graph::SCHEMA) && merged.get(graph::QUANTIZATION_ANNOTATION).is_some() {
            follow_renames(&mut merged, &renames, after)?;
        }
        merged.sort();
        Ok(merged)
    }

    /// One message, whose original is the concatenation of `pieces`.
    fn value(&mut self, schema: &'static Schema, pieces: &[Value], before: &Value, after: &Value) -> Parsed<Value> {
        let original = match pieces {
            [Value::Bytes(whole)] => whole.clone(),
            _ => pieces.iter().filter_map(Value::as_bytes).flat_map(|piece| piece.iter().copied()).collect(),
        };
        Ok(match (before, after) {
            _ if before == after => original.into(),
            (Value::Message(before), Value::Message(after)) if !pieces.is_empty() => {
                self.message(schema, &original, before, after)?.into()
            }
            _ => after.clone(),
        })
    }
}

/// The fields that are alternatives to a changed one, of which the original may use another than the text does.
fn replaced_together(schema: &Schema, changed: &BTreeSet<u32>) -> Vec<u32> {
    let any = |numbers: &[u32]| numbers.iter().any(|number| changed.contains(number));
    if schema.is(&tensor::SCHEMA) && (any(&DATA_FIELDS) || any(&[tensor::DATA_TYPE])) {
        [&DATA_FIELDS[..], &[tensor::DATA_TYPE]].concat()
    } else if schema.is(&attribute::SCHEMA) && any(&[attribute::TYPE, attribute::REF_ATTR_NAME]) {
        VALUE_FIELDS.iter().map(|row| row.1).collect()
    } else if schema.is(&dimension::SCHEMA) && !changed.is_empty() {
        vec![dimension::DIM_VALUE, dimension::DIM_PARAM]
    } else {
        Vec::new()
    }
}

/// `after`, with the original bytes for each string that the text could only approximate and that is still there.
fn restore_strings(originals: &[Value], before: &[&Value], after: &[&Value]) -> Vec<Value> {
    let pairs = before.iter().zip(originals).filter(|_| originals.len() == before.len() && before.len() > 1);
    let approximated = pairs.filter_map(|(shown, real)| Some((&**shown.as_bytes()?, real)).filter(|_| *shown != real));
    let approximated: FxHashMap<_, _> = approximated.collect();
    let real = |value: &Value| Some((*approximated.get(&**value.as_bytes()?)?).clone());
    after.iter().map(|&value| real(value).unwrap_or_else(|| value.clone())).collect()
}

/// The names of the values that an item in this field of a graph defines.
fn defined(number: u32, item: &Value) -> impl Iterator<Item = &Bytes> {
    let field = match number {
        graph::NODE => Some(node::OUTPUT),
        graph::INITIALIZER => Some(tensor::NAME),
        graph::INPUT => Some(value_info::NAME),
        _ => None,
    };
    item.as_message().zip(field).into_iter().flat_map(|(item, field)| item.all(field)).filter_map(Value::as_bytes)
}

/// Quantization annotations name values, and the text does not show them to whoever renames one.
fn follow_renames(merged: &mut Message, pairs: &[(u32, &Value, &Value)], after: &Message) -> Parsed<()> {
    let names = pairs.iter().flat_map(|&(number, old, new)| defined(number, old).zip(defined(number, new)));
    let mut renamed: FxHashMap<&[u8], &Bytes> = names.map(|(old, new)| (&**old, new)).collect();
    after.0.iter().flat_map(|(number, item)| defined(*number, item)).for_each(|name| _ = renamed.remove(&**name));
    let rename = |message: &mut Message, number: u32| {
        if let Some(&new) = message.get(number).and_then(Value::as_bytes).and_then(|old| renamed.get(&**old)) {
            message.set(number, new.clone());
        }
    };
    let parse = |schema, value: &Value| Message::parse(schema, &value.as_bytes().cloned().unwrap_or_default());
    for (_, value) in merged.0.iter_mut().filter(|field| field.0 == graph::QUANTIZATION_ANNOTATION) {
        let mut annotated = parse(&annotation::SCHEMA, value)?;
        rename(&mut annotated, annotation::TENSOR_NAME);
        for (_, value) in annotated.0.iter_mut().filter(|field| field.0 == annotation::QUANT_PARAMETER_TENSOR_NAMES) {
            let mut parameter = parse(&entry::SCHEMA, value)?;
            rename(&mut parameter, entry::VALUE);
            *value = parameter.into();
        }
        *value = annotated.into();
    }
    Ok(())
}
