//! The node that a hook works on. The hook changes it in place, or replaces it.

use tensorlint_graph::{AttrValue, Attribute, Name, Node};

use super::{Builder, Rewritten, Val};
use crate::{Call, Resolved};

pub(crate) struct Subject<'a> {
    pub builder: &'a Builder<'a>,
    /// As the hook has left it so far.
    pub node: Node,
    /// What its op was before that.
    pub resolved: Resolved,
    /// Other nodes give its results now, and it is no longer needed.
    pub is_replaced: bool,
}

impl<'a> Subject<'a> {
    pub fn new(builder: &'a Builder<'a>, node: Node, resolved: Resolved) -> Subject<'a> {
        Subject { builder, node, resolved, is_replaced: false }
    }

    /// For its attributes, with their defaults.
    pub fn call(&self) -> Call<'_> {
        Call::of(&self.node, self.resolved)
    }

    pub fn int(&self, name: &str) -> Rewritten<i64> {
        Ok(self.call().int(name).ok_or_else(|| format!("lacks its `{name}`"))?)
    }

    pub fn float(&self, name: &str) -> Rewritten<f64> {
        Ok(self.call().float(name).ok_or_else(|| format!("lacks its `{name}`"))?.into())
    }

    /// Whether a string attribute is `word`.
    pub fn says(&self, name: &str, word: &str) -> bool {
        self.call().string(name) == Some(word)
    }

    pub fn optional(&self, index: usize) -> Option<Val<'a>> {
        Some(self.builder.value(self.node.input(index)?))
    }

    pub fn input(&self, index: usize) -> Rewritten<Val<'a>> {
        Ok(self.optional(index).ok_or("lacks an operand")?)
    }

    /// Only what is known of it may be used.
    pub fn result(&self, index: usize) -> Rewritten<Val<'a>> {
        Ok(self.builder.value(self.node.output(index).ok_or("lacks a result")?))
    }

    /// Integers that are an attribute in some versions, and the constant operand at `index` in others.
    pub fn int_list(&self, attribute: &str, index: usize) -> Rewritten<Option<Vec<i64>>> {
        match self.optional(index) {
            Some(operand) => operand.ints().map(Some),
            None => Ok(self.call().ints(attribute).map(<[i64]>::to_vec)),
        }
    }

    pub fn set_input(&mut self, index: usize, value: Val<'_>) {
        if self.node.inputs.len() <= index {
            self.node.inputs.resize(index + 1, Name::EMPTY);
        }
        self.node.inputs[index] = value.name;
    }

    pub fn leave_out(&mut self, index: usize) {
        if let Some(name) = self.node.inputs.get_mut(index) {
            *name = Name::EMPTY;
        }
        while self.node.inputs.last().is_some_and(|name| name.is_empty()) {
            self.node.inputs.pop();
        }
    }

    pub fn set(&mut self, name: &str, value: impl Into<AttrValue>) {
        let attribute = Attribute::new(name, value);
        match self.node.attribute_index(name) {
            Some(index) => self.node.attributes[index] = attribute,
            None => self.node.attributes.push(attribute),
        }
    }

    pub fn remove(&mut self, name: &str) {
        self.node.attributes.retain(|attribute| attribute.name != name);
    }

    /// Lets `values` be its results.
    pub fn replace(&mut self, values: &[Val<'_>]) -> Rewritten {
        if self.node.outputs.iter().skip(values.len()).any(|name| !name.is_empty()) {
            return Err("has a result that cannot be computed in another way".into());
        }
        for (value, &name) in values.iter().zip(&self.node.outputs).filter(|(_, name)| !name.is_empty()) {
            self.builder.push(Node::new("Identity", &[value.name], &[name]));
        }
        self.is_replaced = true;
        Ok(())
    }
}
