//! What PyTorch assumed of the inputs' sizes while it traced, as in `Guards: s0 % 2 == 0; s1 != 3`.

use tensorlint_dims::{Condition, Dim};

pub(super) const TITLE: &str = "Guards: ";

/// Two sizes and how they compare.
pub(super) struct Guard {
    left: Dim,
    relation: &'static str,
    right: Dim,
}

impl Guard {
    /// `None` unless it is one comparison of two sizes, each of which `dim` can read.
    pub fn parse(text: &str, dim: &dyn Fn(&str) -> Dim) -> Option<Guard> {
        let relation = ["==", "!=", "<=", ">=", "<", ">"].into_iter().find(|relation| text.contains(relation))?;
        let (left, right) = text.split_once(relation)?;
        let (left, right) = (dim(left.trim()), dim(right.trim()));
        (!left.is_unknown() && !right.is_unknown()).then_some(Guard { left, relation, right })
    }

    pub fn condition(&self) -> Condition {
        let (left, right) = (self.left.clone(), self.right.clone());
        match self.relation {
            "==" => Condition::Equal(left, right),
            "<=" => Condition::AtMost(left, right),
            ">=" => Condition::AtMost(right, left),
            "<" => Condition::AtMost(left + 1, right),
            ">" => Condition::AtMost(right + 1, left),
            _ => Condition::AtMost(Dim::ONE, Dim::max(&(&left - &right), &(&right - &left))),
        }
    }
}

impl std::fmt::Display for Guard {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} {} {}", self.left, self.relation, self.right)
    }
}

/// Those that `text` lists. Of several programs in one text, there is no telling whose they are.
pub(super) fn read(text: &str, dim: &dyn Fn(&str) -> Dim) -> Vec<Condition> {
    let lines: Vec<&str> = text.lines().filter_map(|line| line.strip_prefix("# ")?.strip_prefix(TITLE)).collect();
    let [listed] = lines[..] else { return Vec::new() };
    listed.split(';').filter_map(|guard| Some(Guard::parse(guard, dim)?.condition())).collect()
}
