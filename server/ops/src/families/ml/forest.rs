//! Decision trees, read from either of the two ways in which attributes spell them.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Call;

/// Why attributes make no forest.
pub(super) enum Flaw {
    /// The attribute, and what follows the operator's name in the message.
    Invalid(String, String),
    /// A tensor attribute's data is absent.
    Unknown,
}

#[derive(Clone, Copy)]
enum Step {
    Split(usize),
    Leaf(usize),
}

enum Test {
    AtMost,
    Less,
    AtLeast,
    Greater,
    Equal,
    Different,
    Member(Vec<f64>),
}

struct Split {
    feature: usize,
    test: Test,
    threshold: f64,
    takes_missing: bool,
    /// Where to go if the test is false, and if it is true.
    next: [Step; 2],
}

/// A target or class, and the weight that a leaf gives it.
pub(super) type Vote = (usize, f64);

/// Trees in which every reference is in range.
#[derive(Default)]
pub(super) struct Forest {
    roots: Vec<Step>,
    splits: Vec<Split>,
    leaves: Vec<Vec<Vote>>,
}

/// The list `name`, which must have `count` entries.
fn ints<'a>(call: &Call<'a>, name: &str, count: usize) -> Result<&'a [i64], Flaw> {
    let values = call.ints(name).unwrap_or_default();
    require_count(name, values.len(), count).map(|()| values)
}

/// The numbers in `name`, or in its twin `name_as_tensor`.
pub(super) fn numbers<'a>(call: &Call<'a>, name: &str) -> Result<Cow<'a, [f64]>, Flaw> {
    match call.literal(name).or_else(|| call.literal(&format!("{name}_as_tensor"))) {
        Some(literal) => Ok(literal.tensor().map_err(|_| Flaw::Unknown)?.to_f64()),
        None => Ok(call.floats(name).unwrap_or_default().iter().map(|&value| f64::from(value)).collect()),
    }
}

fn require_count(name: &str, found: usize, count: usize) -> Result<(), Flaw> {
    let what = || format!("needs {count} entries in `{name}`, as in the lists beside it, but it has {found}");
    if found == count { Ok(()) } else { Err(Flaw::Invalid(name.into(), what())) }
}

/// An entry of the list `name` that must be a position below `count`.
fn index(name: &str, value: i64, count: usize) -> Result<usize, Flaw> {
    let what = || format!("has {value} in `{name}`, which is out of range");
    usize::try_from(value).ok().filter(|&at| at < count).ok_or_else(|| Flaw::Invalid(name.into(), what()))
}

fn takes_missing(call: &Call, node: usize) -> bool {
    call.ints("nodes_missing_value_tracks_true").and_then(|flags| flags.get(node)).is_some_and(|&flag| flag != 0)
}

impl Forest {
    /// The forest of a node with `targets` targets or classes.
    pub(super) fn read(call: &Call, targets: usize) -> Result<Forest, Flaw> {
        match call.op() {
            "TreeEnsemble" => Forest::by_position(call, targets),
            "TreeEnsembleClassifier" => Forest::by_id(call, "class", targets),
            _ => Forest::by_id(call, "target", targets),
        }
    }

    /// Splits and leaves share one list and refer to each other by tree and node id. A tree's first node is its root.
    fn by_id(call: &Call, prefix: &str, targets: usize) -> Result<Forest, Flaw> {
        let modes = call.strings("nodes_modes").unwrap_or_default();
        let list = |name| ints(call, name, modes.len());
        let (trees, ids, features) = (list("nodes_treeids")?, list("nodes_nodeids")?, list("nodes_featureids")?);
        let (if_false, if_true) = (list("nodes_falsenodeids")?, list("nodes_truenodeids")?);
        let thresholds = numbers(call, "nodes_values")?;
        require_count("nodes_values", thresholds.len(), modes.len())?;

        let (mut forest, mut splits) = (Forest::default(), Vec::new());
        let (mut steps, mut seen) = (FxHashMap::default(), FxHashSet::default());
        for (node, mode) in modes.iter().enumerate() {
            let step = if &**mode == "LEAF" {
                forest.leaves.push(Vec::new());
                Step::Leaf(forest.leaves.len() - 1)
            } else {
                splits.push(node);
                Step::Split(splits.len() - 1)
            };
            steps.insert((trees[node], ids[node]), step);
            forest.roots.extend(seen.insert(trees[node]).then_some(step));
        }
        let find = |name: &str, tree: i64, id: i64| {
            let what = || format!("has no node {id} in tree {tree}, to which `{name}` refers");
            steps.get(&(tree, id)).copied().ok_or_else(|| Flaw::Invalid(name.into(), what()))
        };
        for node in splits {
            let test = match &*modes[node] {
                "BRANCH_LEQ" => Test::AtMost,
                "BRANCH_LT" => Test::Less,
                "BRANCH_GTE" => Test::AtLeast,
                "BRANCH_GT" => Test::Greater,
                "BRANCH_EQ" => Test::Equal,
                "BRANCH_NEQ" => Test::Different,
                _ => return Err(Flaw::Invalid("nodes_modes".into(), format!("does not know the mode of node {node}"))),
            };
            forest.splits.push(Split {
                feature: index("nodes_featureids", features[node], usize::MAX)?,
                test,
                threshold: thresholds[node],
                takes_missing: takes_missing(call, node),
                next: [
                    find("nodes_falsenodeids", trees[node], if_false[node])?,
                    find("nodes_truenodeids", trees[node], if_true[node])?,
                ],
            });
        }

        let [weights, trees, nodes, ids] =
            ["weights", "treeids", "nodeids", "ids"].map(|name| format!("{prefix}_{name}"));
        let weights = numbers(call, &weights)?;
        let list = |name| ints(call, name, weights.len());
        let (tree_of, node_of, target_of) = (list(&trees)?, list(&nodes)?, list(&ids)?);
        for (vote, &weight) in weights.iter().enumerate() {
            // Some converters also give weights to splits, which count for nothing.
            if let Step::Leaf(leaf) = find(&nodes, tree_of[vote], node_of[vote])? {
                forest.leaves[leaf].push((index(&ids, target_of[vote], targets)?, weight));
            }
        }
        Ok(forest)
    }

    /// Splits and leaves have lists of their own, and are referred to by position.
    fn by_position(call: &Call, targets: usize) -> Result<Forest, Flaw> {
        let (modes, thresholds) = (numbers(call, "nodes_modes")?, numbers(call, "nodes_splits")?);
        let (weights, members) = (numbers(call, "leaf_weights")?, numbers(call, "membership_values")?);
        require_count("nodes_splits", thresholds.len(), modes.len())?;
        let list = |name| ints(call, name, modes.len());
        let features = list("nodes_featureids")?;
        let if_false = ("nodes_falsenodeids", list("nodes_falsenodeids")?, list("nodes_falseleafs")?);
        let if_true = ("nodes_truenodeids", list("nodes_truenodeids")?, list("nodes_trueleafs")?);

        let (mut forest, mut sets) = (Forest::default(), members.split(|member| member.is_nan()));
        for (&target, &weight) in ints(call, "leaf_targetids", weights.len())?.iter().zip(&*weights) {
            forest.leaves.push(vec![(index("leaf_targetids", target, targets)?, weight)]);
        }
        for (node, &mode) in modes.iter().enumerate() {
            let test = match index("nodes_modes", mode as i64, 7)? {
                0 => Test::AtMost,
                1 => Test::Less,
                2 => Test::AtLeast,
                3 => Test::Greater,
                4 => Test::Equal,
                5 => Test::Different,
                _ => Test::Member(sets.next().unwrap_or_default().to_vec()),
            };
            let step = |(name, ids, is_leaf): (&str, &[i64], &[i64])| match is_leaf[node] {
                0 => index(name, ids[node], modes.len()).map(Step::Split),
                _ => index(name, ids[node], weights.len()).map(Step::Leaf),
            };
            forest.splits.push(Split {
                feature: index("nodes_featureids", features[node], usize::MAX)?,
                test,
                threshold: thresholds[node],
                takes_missing: takes_missing(call, node),
                next: [step(if_false)?, step(if_true)?],
            });
        }
        for &root in call.ints("tree_roots").unwrap_or_default() {
            forest.roots.push(Step::Split(index("tree_roots", root, modes.len())?));
        }
        Ok(forest)
    }

    pub(super) fn tree_count(&self) -> usize {
        self.roots.len()
    }

    /// The last feature that any split reads.
    pub(super) fn last_feature(&self) -> Option<usize> {
        self.splits.iter().map(|split| split.feature).max()
    }

    /// The votes of all leaves.
    pub(super) fn all_votes(&self) -> impl Iterator<Item = &Vote> {
        self.leaves.iter().flatten()
    }

    /// The votes of the leaf that `row` reaches in each tree; `None` for a tree that goes round in a circle.
    pub(super) fn votes<'a>(&'a self, row: &'a [f64]) -> impl Iterator<Item = Option<&'a [Vote]>> {
        self.roots.iter().map(move |&root| {
            let mut step = root;
            for _ in 0..=self.splits.len() {
                match step {
                    Step::Leaf(leaf) => return Some(&self.leaves[leaf][..]),
                    Step::Split(split) => step = self.splits[split].follow(row)?,
                }
            }
            None
        })
    }
}

impl Split {
    fn follow(&self, row: &[f64]) -> Option<Step> {
        let (x, threshold) = (*row.get(self.feature)?, self.threshold);
        let passes = match &self.test {
            Test::AtMost => x <= threshold,
            Test::Less => x < threshold,
            Test::AtLeast => x >= threshold,
            Test::Greater => x > threshold,
            Test::Equal => x == threshold,
            Test::Different => x != threshold,
            Test::Member(members) => members.contains(&x),
        };
        Some(self.next[usize::from(passes || (self.takes_missing && x.is_nan()))])
    }
}
