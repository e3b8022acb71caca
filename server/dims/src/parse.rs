//! Reads the Python expressions that dims print as.

use crate::Dim;

/// The deepest nesting of brackets and signs that is read.
const MAX_DEPTH: usize = 100;

impl Dim {
    /// Reads integers, names (plain or in backquotes), `+ - * // %`, brackets, `min()` and `max()`.
    ///
    /// Every name becomes a named symbol. `None` if the text is anything else, or its value is unknown.
    pub fn parse(text: &str) -> Option<Dim> {
        let mut parser = Parser { rest: text };
        parser.sum(0).filter(|dim| parser.rest.trim().is_empty() && !dim.is_unknown())
    }
}

struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn sum(&mut self, depth: usize) -> Option<Dim> {
        let mut sum = self.product(depth)?;
        loop {
            sum = if self.eat("+") {
                sum + self.product(depth)?
            } else if self.eat("-") {
                sum - self.product(depth)?
            } else {
                return Some(sum);
            };
        }
    }

    fn product(&mut self, depth: usize) -> Option<Dim> {
        let mut product = self.operand(depth)?;
        loop {
            product = if self.eat("*") {
                product * self.operand(depth)?
            } else if self.eat("//") {
                product.floor_div(&self.operand(depth)?)
            } else if self.eat("%") {
                product.floor_mod(&self.operand(depth)?)
            } else {
                return Some(product);
            };
        }
    }

    fn operand(&mut self, depth: usize) -> Option<Dim> {
        if depth > MAX_DEPTH {
            return None;
        }
        if self.eat("-") {
            return Some(-self.operand(depth + 1)?);
        }
        if self.eat("(") {
            return self.sum(depth + 1).filter(|_| self.eat(")"));
        }
        if self.eat("`") {
            return self.quoted_name();
        }
        match self.word() {
            "" => None,
            "min" if self.eat("(") => self.arguments(Dim::min, depth + 1),
            "max" if self.eat("(") => self.arguments(Dim::max, depth + 1),
            word if word.starts_with(char::is_numeric) => word.parse::<i64>().ok().map(Dim::from),
            word => Some(Dim::named(word)),
        }
    }

    fn word(&mut self) -> &'a str {
        let text = self.rest.trim_start();
        let end = text.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(text.len());
        let (word, rest) = text.split_at(end);
        self.rest = rest;
        word
    }

    fn arguments(&mut self, combine: fn(&Dim, &Dim) -> Dim, depth: usize) -> Option<Dim> {
        let mut result = self.sum(depth)?;
        while self.eat(",") {
            result = combine(&result, &self.sum(depth)?);
        }
        self.eat(")").then_some(result)
    }

    /// A name after its opening backquote. A doubled backquote stands for one.
    fn quoted_name(&mut self) -> Option<Dim> {
        let mut name = String::new();
        loop {
            let (part, rest) = self.rest.split_once('`')?;
            name.push_str(part);
            self.rest = rest;
            let Some(rest) = rest.strip_prefix('`') else { return Some(Dim::named(&name)) };
            name.push('`');
            self.rest = rest;
        }
    }
}
