//! Telling which item of an edited list was which item before the edit.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use crate::onnx_binary::tensor::DATA_FIELDS;
use crate::protobuf::Value;
use crate::protobuf::schema::{Schema, attribute, entry, function, node, opset, sparse, tensor, value_info};

/// How to recognize a message that has changed.
struct Marks {
    schema: &'static Schema,
    /// Sets of fields of which any one, unchanged, identifies it; the surest first.
    keys: &'static [&'static [u32]],
    /// The fields that must be unchanged for it to be identified by its position alone.
    likeness: &'static [u32],
}

static MARKS: [Marks; 8] = [
    Marks {
        schema: &node::SCHEMA,
        keys: &[&[node::NAME], &[node::OUTPUT, node::OP_TYPE], &[node::INPUT, node::OP_TYPE], &[node::OUTPUT]],
        likeness: &[node::OP_TYPE],
    },
    Marks { schema: &tensor::SCHEMA, keys: &[&[tensor::NAME], &DATA_FIELDS], likeness: &[tensor::DIMS] },
    Marks { schema: &sparse::SCHEMA, keys: &[&[sparse::INDICES, sparse::DIMS]], likeness: &[sparse::DIMS] },
    Marks { schema: &value_info::SCHEMA, keys: &[&[value_info::NAME]], likeness: &[value_info::TYPE] },
    Marks { schema: &attribute::SCHEMA, keys: &[&[attribute::NAME]], likeness: &[attribute::TYPE] },
    Marks {
        schema: &function::SCHEMA,
        keys: &[&[function::NAME, function::DOMAIN, function::OVERLOAD]],
        likeness: &[function::NODE],
    },
    Marks { schema: &opset::SCHEMA, keys: &[&[opset::DOMAIN]], likeness: &[] },
    Marks { schema: &entry::SCHEMA, keys: &[&[entry::KEY]], likeness: &[] },
];

fn fields<'a>(item: &'a Value, numbers: &[u32]) -> Vec<&'a (u32, Value)> {
    item.as_message().iter().flat_map(|message| &message.0).filter(|field| numbers.contains(&field.0)).collect()
}

/// For each item of `after`, its index in `before` unless it is new. No index is given twice.
pub fn pair(schema: &Schema, before: &[&Value], after: &[&Value]) -> Vec<Option<usize>> {
    let mut pairs = Pairs { before, after, partners: vec![None; after.len()], taken: vec![false; before.len()] };
    let same = |(old, new): &(usize, usize)| before[*old] == after[*new];
    let start = (0..before.len()).zip(0..after.len()).take_while(same).count();
    (0..start).for_each(|index| pairs.join(index, index));
    let ends = (start..before.len()).rev().zip((start..after.len()).rev());
    ends.take_while(same).for_each(|(old, new)| pairs.join(old, new));
    pairs.by_key(&|item| Some(item.as_message()?.0.iter().collect()));
    let marks = MARKS.iter().find(|marks| marks.schema.is(schema));
    for key in marks.map_or(&[][..], |marks| marks.keys) {
        pairs.by_key(&|item| Some(fields(item, key)).filter(|found| !found.is_empty()));
    }
    let likeness = marks.map_or(&[][..], |marks| marks.likeness);
    let mut next = 0;
    for (new, item) in after.iter().enumerate() {
        let is_free = pairs.partners[new].is_none() && pairs.taken.get(next) == Some(&false);
        if is_free && fields(before[next], likeness) == fields(item, likeness) {
            pairs.join(next, new);
        }
        next = pairs.partners[new].map_or(next, |old| old + 1);
    }
    pairs.partners
}

struct Pairs<'a> {
    before: &'a [&'a Value],
    after: &'a [&'a Value],
    partners: Vec<Option<usize>>,
    taken: Vec<bool>,
}

type Key<'a> = Vec<&'a (u32, Value)>;

impl<'a> Pairs<'a> {
    fn join(&mut self, old: usize, new: usize) {
        (self.partners[new], self.taken[old]) = (Some(old), true);
    }

    /// Pairs the items that are still single and have the same key, in order.
    fn by_key(&mut self, key: &dyn Fn(&'a Value) -> Option<Key<'a>>) {
        let mut waiting = FxHashMap::<_, VecDeque<usize>>::default();
        for old in (0..self.before.len()).filter(|&old| !self.taken[old]) {
            key(self.before[old]).into_iter().for_each(|key| waiting.entry(key).or_default().push_back(old));
        }
        for new in 0..self.after.len() {
            if self.partners[new].is_none()
                && let Some(old) = key(self.after[new]).and_then(|key| waiting.get_mut(&key)?.pop_front())
            {
                self.join(old, new);
            }
        }
    }
}
