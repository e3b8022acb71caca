//! `--dim`, `--input` and `--target`, which several commands share.

use tensorlint_graph::{Name, Type};
use tensorlint_jobs::settings::{self, Bindings};
use tensorlint_ops::Target;

#[derive(clap::Args)]
pub struct SizeFlags {
    /// Give a named dim a size, such as N=4
    #[arg(long = "dim", value_name = "NAME=SIZE", value_parser = dim)]
    dims: Vec<(String, i64)>,
    /// Give an input a type, such as X=float[1,3,224,224]
    #[arg(id = "input", long = "input", value_name = "NAME=TYPE", value_parser = input)]
    inputs: Vec<(Name, Type)>,
}

#[derive(clap::Args)]
pub struct BindingFlags {
    #[command(flatten)]
    sizes: SizeFlags,
    #[arg(long = "target", value_name = "NAME", value_delimiter = ',', value_parser = settings::target, help = target_help())]
    targets: Vec<Target>,
}

fn target_help() -> String {
    let names: Vec<_> = Target::all().map(Target::name).collect();
    format!("Also report what a framework refuses or computes differently: {}", names.join(", "))
}

pub fn dim(text: &str) -> Result<(String, i64), String> {
    let (name, size) = text.rsplit_once('=').ok_or("expected NAME=SIZE, such as N=4")?;
    let size = size.trim().parse().ok().filter(|&size| size >= 0).ok_or("a size is a whole number, 0 or more")?;
    Ok((name.trim().into(), size))
}

fn input(text: &str) -> Result<(Name, Type), String> {
    let (name, ty) = text.rsplit_once('=').ok_or("expected NAME=TYPE, such as X=float[1,3,224,224]")?;
    Ok((name.trim().into(), tensorlint_formats::parse_type(ty)?))
}

impl SizeFlags {
    pub fn to_bindings(&self) -> Bindings {
        Bindings { dims: self.dims.clone(), inputs: self.inputs.clone(), targets: Vec::new() }
    }
}

impl BindingFlags {
    pub fn to_bindings(&self) -> Bindings {
        Bindings { targets: self.targets.clone(), ..self.sizes.to_bindings() }
    }
}
