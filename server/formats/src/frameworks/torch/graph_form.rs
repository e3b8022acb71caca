//! What `print(program.graph)` writes, turned into the statements of a printed program. It has no types.
//!
//! `%y : [num_users=1] = call_function[target=F](args = (%x, 2), kwargs = {mode: floor})` becomes `y = F(x, 2, mode='floor')`.

use std::ops::Range;

use crate::frameworks::excerpt::Excerpt;

/// What stands for the value of an input, which this form gives a line of its own.
pub(super) const PLACEHOLDER: &str = "graph.placeholder";

pub(super) fn signature(python: &mut Excerpt, plain: &Excerpt, line: Range<usize>) {
    let end = line.start + plain.text[line.clone()].trim_end().len();
    python.insert("\ndef ");
    python.copy(plain, end - "graph():".len()..end);
    python.insert("\n");
}

/// Adds the statement on `line`. Whatever else is there belongs to the log.
pub(super) fn statement(python: &mut Excerpt, plain: &Excerpt, line: Range<usize>) {
    let whole = &plain.text[line.clone()];
    let mut writer = Writer { python, plain };
    let code = whole.trim();
    if code.starts_with("return ") {
        writer.python.insert("    ");
        writer.copy(code);
    } else if let Some((name, rest)) = code.strip_prefix('%').and_then(|rest| rest.split_once(" : ")) {
        writer.python.insert("    ");
        writer.copy(name);
        writer.python.insert(" = ");
        if writer.value(rest).is_none() {
            writer.copy(rest);
        }
    }
    writer.python.insert("\n");
}

struct Writer<'a> {
    python: &'a mut Excerpt,
    plain: &'a Excerpt,
}

impl Writer<'_> {
    /// Adds `piece`, which must be a slice of the plain text.
    fn copy(&mut self, piece: &str) {
        let start = piece.as_ptr().addr() - self.plain.text.as_ptr().addr();
        self.python.copy(self.plain, start..start + piece.len());
    }

    /// Adds nothing if it gives `None`.
    fn value(&mut self, written: &str) -> Option<()> {
        let (kind, rest) = written.split_once("] = ")?.1.split_once("[target=")?;
        let (target, call) = rest.split_once(']')?;
        if kind == "placeholder" {
            self.python.insert(PLACEHOLDER);
            return Some(());
        } else if kind == "get_attr" {
            self.python.insert("self.attribute");
            return Some(());
        }
        let (arguments, keywords) = call.strip_prefix("(args = (")?.strip_suffix("})")?.rsplit_once("), kwargs = {")?;
        if kind != "call_function" {
            self.python.insert("self.");
        }
        self.copy(target);
        self.python.insert("(");
        // The commas of an equation are not those between arguments, which have a space after them.
        let mut separator = "";
        for list in [arguments.trim_end_matches(','), keywords].into_iter().filter(|list| !list.is_empty()) {
            for item in list.split(", ") {
                self.python.insert(separator);
                self.item(item);
                separator = ", ";
            }
        }
        self.python.insert(")");
        Some(())
    }

    /// One value, perhaps after its keyword and between the brackets of lists that it starts or ends.
    fn item(&mut self, mut item: &str) {
        if let Some((keyword, value)) = item.split_once(": ") {
            self.copy(keyword);
            self.python.insert("=");
            item = value;
        }
        let value = item.trim_start_matches(['[', '(']);
        let core = value.trim_end_matches([']', ')', ',']);
        self.copy(&item[..item.len() - value.len()]);
        if let Some(name) = core.strip_prefix('%') {
            self.copy(name);
        } else if core.parse::<f64>().is_ok()
            || core.starts_with("torch.")
            || ["", "None", "True", "False"].contains(&core)
        {
            self.copy(core);
        } else {
            self.python.insert("'");
            self.copy(core);
            self.python.insert("'");
        }
        self.copy(&value[core.len()..]);
    }
}
