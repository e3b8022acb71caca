//! Reading a model's inputs from files, as people save them: `.npz`, `.npy`, or a folder laid out as ONNX's test data.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use tensorlint_analysis::Analysis;
use tensorlint_formats::tensor_files::{read_npy, read_npz, read_pb};
use tensorlint_graph::{DType, Decl, Fact, Graph, Name, Tensor};

use crate::JobError;

/// The most names in a message.
const MOST_LISTED: usize = 8;

#[derive(Default)]
pub struct Given {
    pub inputs: Vec<(Name, Fact)>,
    /// What the user should know about how they were read.
    pub notes: Vec<String>,
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

pub(crate) fn is_npz(path: &Path) -> bool {
    has_extension(path, "npz")
}

/// The files that inputs are read from, if `from` is named.
pub fn input_files(from: &Path) -> Vec<PathBuf> {
    if !from.is_dir() {
        return vec![from.to_owned()];
    }
    (0..).map(|index| from.join(format!("input_{index}.pb"))).take_while(|path| path.exists()).collect()
}

/// A value for each input of the first model of `analysis`, to spot-check it on.
pub fn read_real_inputs(from: &Path, analysis: &Analysis) -> Result<Given, JobError> {
    let Some((source, _)) = analysis.models().next() else { return Ok(Given::default()) };
    let given = read_inputs(from, &source.model().graph)?;
    analysis.admit(&given.inputs).map_err(|cause| JobError::UnfitInputs { path: from.to_owned(), cause })?;
    Ok(given)
}

/// The inputs that have no default.
pub(crate) fn required_inputs(graph: &Graph) -> Vec<&Decl> {
    let defaults: HashSet<Name> = graph.locals.iter().filter(|it| it.data.is_some()).map(|it| it.name).collect();
    graph
        .inputs
        .iter()
        .filter(|decl| decl.data.is_none() && !defaults.contains(&decl.name))
        .map(|decl| &**decl)
        .collect()
}

/// What goes by position goes to the inputs that have no default, as in ONNX's test data.
pub fn read_inputs(from: &Path, graph: &Graph) -> Result<Given, JobError> {
    let required = required_inputs(graph);
    let mut given = if is_npz(from) {
        from_archive(from, graph, &required)?
    } else if has_extension(from, "npy") {
        let [only] = required[..] else {
            return Err(JobError::LoneArray {
                path: from.to_owned(),
                inputs: listed(required.iter().map(|it| it.name)),
            });
        };
        Given { inputs: vec![(only.name, read_npy(from, only.ty.dtype())?.into())], notes: Vec::new() }
    } else if from.is_dir() {
        from_folder(from, graph, &required)?
    } else {
        return Err(JobError::NotInputs(from.to_owned()));
    };
    for (name, fact) in &mut given.inputs {
        let wanted = input_named(graph, *name).and_then(|decl| decl.ty.dtype());
        if let Some((tensor, wanted)) = fact.constant().zip(wanted)
            && let Some(converted) = converted(*name, tensor, wanted)?
        {
            given.notes.push(format!("{} is given as {}, and read as {wanted}", name.quoted_whole(), tensor.dtype()));
            *fact = converted.into();
        }
    }
    Ok(given)
}

pub(crate) fn input_named(graph: &Graph, name: Name) -> Option<&Decl> {
    graph.inputs.iter().find(|decl| decl.name == name).map(|decl| &**decl)
}

fn listed(names: impl Iterator<Item = Name>) -> String {
    let names: Vec<String> = names.take(MOST_LISTED + 1).map(Name::quoted_whole).collect();
    match names.len() {
        0 => "none".into(),
        1..=MOST_LISTED => names.join(", "),
        _ => format!("{} and more", names[..MOST_LISTED].join(", ")),
    }
}

/// An array goes to the input of its name. Those that `np.savez` names itself, `arr_0` and so on, go by position.
fn from_archive(path: &Path, graph: &Graph, required: &[&Decl]) -> Result<Given, JobError> {
    let destination = |names: &[Name], position: usize| {
        let by_position = || {
            let input = *required.get(names[position].strip_prefix("arr_")?.parse::<usize>().ok()?)?;
            if names.contains(&input.name) { None } else { Some(input) }
        };
        let input = input_named(graph, names[position]).or_else(by_position)?;
        Some((input.name, input.ty.dtype()))
    };
    let arrays = read_npz(path, &destination)?;
    let mut given = Given::default();
    if !arrays.unused.is_empty() {
        let unused = listed(arrays.unused.into_iter());
        let is_given = |input: &Decl| arrays.by_input.iter().any(|(name, _)| *name == input.name);
        // One of them is then most likely misnamed, and a seeded input would pass for the user's own.
        if let Some(missing) = required.iter().find(|input| !is_given(input)) {
            return Err(JobError::MisnamedArray { path: path.to_owned(), missing: missing.name, unused });
        }
        given.notes.push(format!("{} holds arrays that no input takes: {unused}", path.display()));
    }
    given.inputs = arrays.by_input.into_iter().map(|(name, tensor)| (name, tensor.into())).collect();
    Ok(given)
}

/// A tensor that carries the name of an input is bound by that name, and the others by position.
fn from_folder(folder: &Path, graph: &Graph, required: &[&Decl]) -> Result<Given, JobError> {
    let mut inputs: Vec<(Name, Fact)> = Vec::new();
    for (index, path) in input_files(folder).into_iter().enumerate() {
        let (carried, fact) = read_pb(&path, &required.get(index).map(|decl| decl.ty.clone()).unwrap_or_default())?;
        let decl = input_named(graph, carried).or(required.get(index).copied());
        let name = decl.ok_or_else(|| JobError::ExtraInput { path: path.clone(), takes: required.len() })?.name;
        if inputs.iter().any(|(earlier, _)| *earlier == name) {
            return Err(JobError::RepeatedInput { path, name });
        }
        inputs.push((name, fact));
    }
    if inputs.is_empty() && !required.is_empty() {
        return Err(JobError::NoInputs(folder.to_owned()));
    }
    Ok(Given { inputs, notes: Vec::new() })
}

/// `tensor` as `wanted`, if that is another dtype of numbers. A float may be rounded, but nothing else may change.
pub(crate) fn converted(name: Name, tensor: &Tensor, wanted: DType) -> Result<Option<Tensor>, JobError> {
    let is_number = |dtype: DType| dtype.is_float() || dtype.integer_range().is_some();
    if tensor.dtype() == wanted || !is_number(tensor.dtype()) || !is_number(wanted) {
        return Ok(None);
    }
    let values = tensor.to_f64();
    let converted = match tensor.ints().filter(|_| !wanted.is_float()) {
        Some(stored) => {
            let wrapped = stored.iter().map(|&it| wanted.wrap(tensor.dtype().widen(it)));
            Tensor::from_i64(wanted, tensor.shape(), wrapped.collect())
        }
        None => Tensor::from_f64(wanted, tensor.shape(), values.to_vec()),
    };
    let results = converted.to_f64();
    let is_kept = |at: usize| match (tensor.dtype().is_float(), wanted.is_float()) {
        (true, true) => results[at].is_finite() == values[at].is_finite(),
        (false, false) => tensor.int(at) == converted.int(at),
        _ => results[at] == values[at],
    };
    if let Some(at) = (0..tensor.len()).find(|&at| !is_kept(at)) {
        let element = tensor.get(at).map(|it| it.to_string()).unwrap_or_default();
        return Err(JobError::UnfitElement { name, given: tensor.dtype(), wanted, element });
    }
    drop(results);
    Ok(Some(converted))
}
