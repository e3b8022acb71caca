//! The ways in which PyTorch writes stack traces and lists of modules.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Frame, Module, TracedCall};

/// The most characters of a line that are read.
pub(super) const LONGEST_LINE: usize = 2000;
/// The most frames and modules that are kept of one node.
const DEEPEST: usize = 64;

/// Reads each text once, since most nodes share theirs with others.
#[derive(Default)]
pub(crate) struct TraceReader {
    frames: FxHashMap<Box<str>, Arc<[Frame]>>,
    modules: FxHashMap<Box<str>, Arc<[Module]>>,
}

impl TraceReader {
    /// `None` if `trace` is no stack trace.
    pub fn frames(&mut self, trace: &str) -> Option<Arc<[Frame]>> {
        if !self.frames.contains_key(trace) {
            self.frames.insert(trace.into(), frames(trace).into());
        }
        self.frames.get(trace).filter(|frames| !frames.is_empty()).cloned()
    }

    /// `: net.Net/blocks.0: net.Block/add: aten.add.Tensor`, in which the last is the op.
    pub fn modules_of_namespace(&mut self, namespace: &str) -> Arc<[Module]> {
        let modules = namespace.rsplit_once('/').map_or("", |(modules, _)| modules);
        self.modules(modules, '/', |entry| entry.split_once(": "))
    }

    /// `L__self__,,net.Net;L__self__conv,conv,torch.nn.Conv2d`.
    pub fn modules_of_stack(&mut self, stack: &str) -> Arc<[Module]> {
        self.modules(stack, ';', |entry| entry.split_once(',')?.1.rsplit_once(','))
    }

    fn modules(&mut self, list: &str, separator: char, split: fn(&str) -> Option<(&str, &str)>) -> Arc<[Module]> {
        if let Some(modules) = self.modules.get(list) {
            return modules.clone();
        }
        let module = |(path, class): (&str, &str)| Module {
            path: path.to_owned(),
            class: class.rsplit('.').next().unwrap_or_default().to_owned(),
        };
        let modules: Arc<[Module]> = list.split(separator).filter_map(split).take(DEEPEST).map(module).collect();
        self.modules.insert(list.into(), modules.clone());
        modules
    }
}

/// The TorchScript exporter labels a node `/blocks.0/attention/Add`.
pub(super) fn modules_of_label(label: &str) -> Arc<[Module]> {
    let Some((path, _)) = label.strip_prefix('/').and_then(|label| label.rsplit_once('/')) else {
        return Arc::default();
    };
    Arc::from([Module { path: path.replace('/', "."), class: String::new() }])
}

/// The outermost first.
pub(crate) fn frames(trace: &str) -> Vec<Frame> {
    let lines = || trace.lines().map(str::trim).filter(|line| line.len() <= LONGEST_LINE);
    let mut frames: Vec<Frame> = Vec::new();
    for line in lines() {
        match (of_traceback(line), frames.last_mut()) {
            (Some(frame), _) => frames.push(frame),
            (None, Some(last)) if last.code.is_none() && !line.is_empty() => last.code = Some(line.into()),
            _ => {}
        }
    }
    if frames.is_empty() {
        // These traces go on through PyTorch's own calls to the script that exports.
        let all = lines().filter_map(of_torchscript);
        let inside = all.take_while(|frame| !frame.file.replace('\\', "/").ends_with("torch/jit/_trace.py"));
        frames = inside.filter(|frame| frame.file_name() != "module.py" || !frame.is_pytorchs()).collect();
        frames.reverse();
    }
    frames.split_off(frames.len().saturating_sub(DEEPEST))
}

pub(crate) fn preferred(frames: &[Frame]) -> Option<&Frame> {
    frames.iter().rfind(|frame| frame.is_the_users()).or_else(|| frames.iter().rfind(|frame| !frame.is_pytorchs()))
}

fn frame(file: &str, line: &str, function: &str, code: &str) -> Option<Frame> {
    let (line, code) = (line.parse().ok().filter(|line| (1..1 << 31).contains(line))?, code.trim());
    Some(Frame { file: file.into(), line, function: function.into(), code: (!code.is_empty()).then(|| code.into()) })
}

/// `File "net.py", line 9, in forward`
fn of_traceback(line: &str) -> Option<Frame> {
    let (file, rest) = line.strip_prefix("File \"")?.rsplit_once("\", line ")?;
    let (line, function) = rest.split_once(", in ")?;
    frame(file, line, function, "")
}

/// `net.py(9): forward`
fn of_torchscript(line: &str) -> Option<Frame> {
    let (place, function) = line.rsplit_once("): ")?;
    let (file, line) = place.rsplit_once('(').filter(|(file, _)| file.ends_with(".py"))?;
    frame(file, line, function, "")
}

/// `# File: net.py:9 in forward, code: x = x.relu()`
pub(super) fn of_comment(line: &str) -> Option<Frame> {
    let (place, code) = line.split_once("# File: ")?.1.split_once(", code:")?;
    let (place, function) = place.rsplit_once(" in ")?;
    let (file, line) = place.rsplit_once(':')?;
    // A coloured program ends each comment with a code.
    frame(file, line, function, code.split('\u{1b}').next().unwrap_or_default())
}

/// `%add : [num_users=1] = call_function[target=torch.ops.aten.add.Tensor](args = (%x, %y), kwargs = {})`
pub(super) fn call(printed: &str, is_rewritten: bool) -> Option<TracedCall> {
    let (name, rest) = printed.strip_prefix('%')?.split_once(" : ")?;
    let (target, arguments) = rest.split_once("[target=")?.1.split_once(']')?;
    let word = |text: &str| text.split(|it: char| !it.is_alphanumeric() && it != '_').next().map(str::to_owned);
    let operands = arguments.split('%').skip(1).filter_map(word).collect();
    Some(TracedCall {
        name: name.into(),
        target: target.trim_start_matches("torch.ops.").into(),
        operands,
        is_rewritten,
    })
}
