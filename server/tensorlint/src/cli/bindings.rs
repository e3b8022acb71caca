//! `--dim`, `--input` and `--target`, which `check`, `infer` and `run` share.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use tensorlint_analysis::{Analysis, Options};
use tensorlint_dims::Dim;
use tensorlint_graph::{Name, Type};
use tensorlint_ops::Target;

use crate::config::{self, Config};

#[derive(clap::Args)]
pub struct Bindings {
    /// Give a named dim a size, such as N=4
    #[arg(long = "dim", value_name = "NAME=SIZE", value_parser = dim)]
    dims: Vec<(String, i64)>,
    /// Give an input a type, such as X=float[1,3,224,224]
    #[arg(id = "input", long = "input", value_name = "NAME=TYPE", value_parser = input)]
    inputs: Vec<(Name, Type)>,
    /// Also report what a framework refuses or computes differently: onnxruntime, openvino, coreml, tvm, mxnet, pytorch
    #[arg(long = "target", value_name = "NAME", value_delimiter = ',', value_parser = config::target)]
    targets: Vec<Target>,
}

fn dim(text: &str) -> Result<(String, i64), String> {
    let (name, size) = text.rsplit_once('=').ok_or("expected NAME=SIZE, such as N=4")?;
    let size = size.trim().parse().ok().filter(|&size| size >= 0).ok_or("a size is a whole number, 0 or more")?;
    Ok((name.trim().into(), size))
}

fn input(text: &str) -> Result<(Name, Type), String> {
    let (name, ty) = text.rsplit_once('=').ok_or("expected NAME=TYPE, such as X=float[1,3,224,224]")?;
    Ok((name.trim().into(), tensorlint_formats::parse_type(ty)?))
}

/// The names that can be bound in some models.
#[derive(Default)]
pub struct Bindable {
    dims: BTreeSet<String>,
    inputs: BTreeSet<String>,
    /// A syntax error may hide some.
    is_partial: bool,
}

impl Bindable {
    pub fn of(analysis: &Analysis) -> Bindable {
        let mut names = Bindable::default();
        for (source, _) in analysis.models() {
            let inputs = &source.model().graph.inputs;
            let given = analysis.options().inputs.values().map(|fact| &fact.ty);
            let shapes =
                inputs.iter().map(|decl| &decl.ty).chain(given).filter_map(|ty| ty.innermost()?.shape.as_ref());
            names.dims.extend(shapes.flatten().flat_map(Dim::symbols).map(|symbol| symbol.name().to_owned()));
            names.inputs.extend(inputs.iter().map(|decl| decl.name.to_string()));
            names.is_partial |=
                source.problems().iter().any(|problem| problem.severity == tensorlint_formats::Severity::Error);
        }
        names
    }

    pub fn add(&mut self, other: Bindable) {
        self.dims.extend(other.dims);
        self.inputs.extend(other.inputs);
        self.is_partial |= other.is_partial;
    }
}

impl Bindings {
    /// The options for the file at `path`: its `tensorlint.toml`, with these bindings on top.
    pub fn options(&self, config: &Config, path: &Path) -> Options {
        self.on_top_of(config.options_for(path))
    }

    pub fn on_top_of(&self, mut options: Options) -> Options {
        options.dims.extend(self.dims.iter().cloned());
        Arc::make_mut(&mut options.inputs).extend(self.inputs.iter().map(|(name, ty)| (*name, ty.clone().into())));
        if !self.targets.is_empty() {
            options.targets = self.targets.iter().copied().collect::<BTreeSet<_>>().into_iter().collect();
        }
        options
    }

    pub fn is_empty(&self) -> bool {
        self.dims.is_empty() && self.inputs.is_empty()
    }

    /// Refuses a binding that matches nothing, since a misspelt name would otherwise pass for a clean check.
    pub fn verify(&self, known: &Bindable) -> Result<(), String> {
        let dims = self.dims.iter().map(|(name, _)| ("dim", name.as_str(), &known.dims));
        let inputs = self.inputs.iter().map(|(name, _)| ("input", name.as_str(), &known.inputs));
        let Some((kind, name, known)) =
            dims.chain(inputs).find(|(_, name, names)| !known.is_partial && !names.contains(*name))
        else {
            return Ok(());
        };
        let listed: Vec<_> = known.iter().take(12).map(|name| Name::new(name).quoted()).collect();
        let rest = if known.len() > listed.len() { ", and more" } else { "" };
        let has = if listed.is_empty() {
            format!("there is no named {kind}")
        } else {
            format!("there are {}{rest}", listed.join(", "))
        };
        Err(format!("--{kind} names {}, but no {kind} is called that; {has}", Name::new(name).quoted()))
    }
}
