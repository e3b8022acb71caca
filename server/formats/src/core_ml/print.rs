//! An ML Program as the text that coremltools prints for it, but with a line for each constant that needs a type.

use rustc_hash::{FxHashMap, FxHashSet};
use tensorlint_graph::limits;

use super::Specification;
use super::schema::*;
use super::values::{ValueType, constant};
use crate::protobuf::Parsed;
use crate::unreadable::TEXT_LIMIT;

/// The longest constant that is written where it is used, in bytes of text.
const LONGEST_INLINED: usize = 120;

struct Printer<'a> {
    specification: &'a Specification,
    text: String,
    /// The small constants of the function, which are written where they are used.
    inlined: FxHashMap<String, String>,
    /// How many constants without a name of their own have been given a line.
    unnamed: usize,
}

pub(super) fn program(specification: &Specification, bytes: &[u8]) -> Parsed<String> {
    let mut printer = Printer { specification, text: String::new(), inlined: FxHashMap::default(), unnamed: 0 };
    let mut functions = map(&program::SCHEMA, bytes, program::FUNCTIONS)?;
    functions.sort_by_key(|(name, _)| name != "main");
    if functions.is_empty() {
        return Err("it has no function".to_owned().into());
    }
    for (name, function) in functions {
        printer.function(&name, function)?;
    }
    Ok(printer.text)
}

/// Core ML allows only these characters in a name. Any other could end it in the text.
fn identifier(name: &str) -> String {
    let name = name.replace(|it: char| !it.is_alphanumeric() && !matches!(it, '_' | '@'), "_");
    if name.is_empty() { "_".into() } else { name }
}

/// The name and the type in each `NamedValueType`.
fn declared(messages: Vec<&[u8]>) -> Parsed<Vec<(String, ValueType)>> {
    let read = |bytes: &[u8]| {
        let ty = ValueType::read(one(&named_type::SCHEMA, bytes, named_type::TYPE)?.unwrap_or_default())?;
        Ok((identifier(&text(&named_type::SCHEMA, bytes, named_type::NAME)?), ty))
    };
    messages.into_iter().map(read).collect()
}

fn declarations(declared: &[(String, ValueType)], separator: &str) -> String {
    declared.iter().map(|(name, ty)| format!("%{name}: {ty}")).collect::<Vec<_>>().join(separator)
}

impl Printer<'_> {
    fn line(&mut self, depth: usize, line: &str) -> Parsed<()> {
        if self.text.len() > TEXT_LIMIT {
            return Err("its text would be longer than 1 GiB, the limit".to_owned().into());
        }
        self.text += &format!("{}{line}\n", "  ".repeat(depth));
        Ok(())
    }

    fn function(&mut self, name: &str, bytes: &[u8]) -> Parsed<()> {
        self.inlined.clear();
        let opset = text(&function::SCHEMA, bytes, function::OPSET)?;
        let blocks = map(&function::SCHEMA, bytes, function::BLOCK_SPECIALIZATIONS)?;
        let Some((_, block)) = blocks.iter().find(|(own, _)| *own == opset && opset.starts_with("CoreML")) else {
            return Err(format!("the function {} has no block for a Core ML opset", identifier(name)).into());
        };
        let inputs = declarations(&declared(all(&function::SCHEMA, bytes, function::INPUTS)?)?, ",\n    ");
        self.line(0, &format!("{}[{}]({inputs}) {{", identifier(name), identifier(&opset)))?;
        self.block(block, 1)?;
        self.line(0, "}")
    }

    fn block(&mut self, bytes: &[u8], depth: usize) -> Parsed<()> {
        if depth > limits::NESTING {
            return Err(format!("its blocks nest more than {} deep, the limit", limits::NESTING).into());
        }
        let inputs = declarations(&declared(all(&block::SCHEMA, bytes, block::INPUTS)?)?, ", ");
        let outputs = all(&block::SCHEMA, bytes, block::OUTPUTS)?;
        let outputs: Vec<String> = outputs.iter().map(|name| identifier(&String::from_utf8_lossy(name))).collect();
        let given_out: FxHashSet<&String> = outputs.iter().collect();
        self.line(depth, &format!("block({inputs}) {{"))?;
        for operation in all(&block::SCHEMA, bytes, block::OPERATIONS)? {
            self.operation(operation, &given_out, depth + 1)?;
        }
        let outputs: Vec<String> = outputs.iter().map(|name| format!("%{name}")).collect();
        self.line(depth, &format!("}} -> ({})", outputs.join(", ")))
    }

    fn operation(&mut self, bytes: &[u8], given_out: &FxHashSet<&String>, depth: usize) -> Parsed<()> {
        let op = identifier(&text(&operation::SCHEMA, bytes, operation::TYPE)?).replace('@', "_");
        let results = declared(all(&operation::SCHEMA, bytes, operation::OUTPUTS)?)?;
        let mut attributes = map(&operation::SCHEMA, bytes, operation::ATTRIBUTES)?;
        attributes.retain(|(name, _)| name != "name");
        if let ("const", [(name, ty)], Some((_, value))) =
            (&*op, &results[..], attributes.iter().find(|it| it.0 == "val"))
        {
            let elements = constant(self.specification, value)?.1;
            if is_inlined(ty, &elements) && !given_out.contains(name) {
                self.inlined.insert(name.clone(), elements);
                return Ok(());
            }
            return self.line(depth, &format!("%{name}: {ty} = const(val={elements})"));
        }

        let mut inputs = map(&operation::SCHEMA, bytes, operation::INPUTS)?;
        inputs.sort_by_key(|(name, _)| name != "x");
        let mut arguments = Vec::new();
        for (keyword, argument) in inputs {
            arguments.push(format!("{}={}", identifier(&keyword), self.argument(argument, depth)?));
        }
        // The ops that decompress weights held those as attributes before iOS 18.
        for (keyword, value) in attributes.iter().filter(|_| op.starts_with("constexpr")) {
            arguments.push(format!("{}={}", identifier(keyword), self.value(value, depth)?));
        }
        let line = format!("{} = {op}({})", declarations(&results, ", "), arguments.join(", "));
        self.line(depth, line.trim_start())?;
        for block in all(&operation::SCHEMA, bytes, operation::BLOCKS)? {
            self.block(block, depth + 1)?;
        }
        Ok(())
    }

    /// One value, or a tuple of them.
    fn argument(&mut self, bytes: &[u8], depth: usize) -> Parsed<String> {
        let bindings = all(&argument::SCHEMA, bytes, argument::ARGUMENTS)?;
        let mut members = Vec::new();
        for bound in &bindings {
            let name = identifier(&text(&binding::SCHEMA, bound, binding::NAME)?);
            members.push(match (one(&binding::SCHEMA, bound, binding::VALUE)?, self.inlined.get(&name)) {
                (Some(value), _) => self.value(value, depth)?,
                (None, Some(elements)) => elements.clone(),
                (None, None) => format!("%{name}"),
            });
        }
        Ok(if let [only] = &members[..] { only.clone() } else { format!("({})", members.join(", ")) })
    }

    /// A constant that has no name. If it needs a type, it gets a line before the one that is being made.
    fn value(&mut self, bytes: &[u8], depth: usize) -> Parsed<String> {
        let (ty, elements) = constant(self.specification, bytes)?;
        if is_inlined(&ty, &elements) {
            return Ok(elements);
        }
        self.unnamed += 1;
        let name = format!("%constant.{}", self.unnamed);
        self.line(depth, &format!("{name}: {ty} = const(val={elements})"))?;
        Ok(name)
    }
}

fn is_inlined(ty: &ValueType, elements: &str) -> bool {
    ty.is_evident() && elements.len() <= LONGEST_INLINED && !elements.starts_with(['.', 'e'])
}
