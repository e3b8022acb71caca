//! `tensorlint graph`: a graph, or the part around one value, in Graphviz's DOT language.

use std::io::{self, Write};
use std::path::PathBuf;

use tensorlint_formats::Severity;
use tensorlint_graph::Name;
use tensorlint_ide::{Drawn, Focus, Picture, Snapshot, VertexKind};
use tensorlint_jobs::Opened;

use super::bindings::BindingFlags;
use super::{Finished, Status, print, printable, report};

/// How many nodes are drawn around a value, unless the user says.
const AROUND: usize = 40;

#[derive(clap::Args)]
pub struct Arguments {
    file: PathBuf,
    /// Draw only the neighbourhood of this value
    #[arg(long, value_name = "VALUE")]
    around: Option<String>,
    /// The most nodes to draw [default: all, or 40 with --around]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    limit: Option<u32>,
    #[command(flatten)]
    bindings: BindingFlags,
}

pub fn run(arguments: &Arguments) -> Finished {
    let opened = Opened::open(&arguments.file, &arguments.bindings.to_bindings(), false)?;
    let (path, analysis) = (&opened.path, &opened.analysis);
    let status = report::show_errors(&opened);
    if status == Status::Failed {
        return Ok(status);
    }
    let around = arguments.around.as_deref().map(Name::new);
    let limit = arguments.limit.map_or(around.map_or(usize::MAX, |_| AROUND), |limit| limit as usize);
    let picture = Snapshot::of(analysis).picture(
        around.map_or(Focus::Start, Focus::Value),
        Drawn::Everything,
        limit,
        &analysis.diagnostics(),
    );
    let picture = picture.ok_or_else(|| match around {
        Some(name) => format!("{} defines no value {}", path.display(), name.quoted_whole()),
        None => format!("{} holds no graph", path.display()),
    })?;
    print(|out| write(&picture, out))?;
    Ok(status)
}

/// A label of these lines. Graphviz reads escapes and HTML entities even in a plain string.
fn label<'a>(lines: impl IntoIterator<Item = &'a str>) -> String {
    let escaped = |line: &str| printable(line).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
    format!("\"{}\"", lines.into_iter().map(escaped).collect::<Vec<_>>().join("\\n"))
}

fn write(picture: &Picture, out: &mut dyn Write) -> io::Result<()> {
    const TRAIL: &str = ", color=\"#d1242f\", penwidth=2";
    writeln!(out, "digraph {} {{", label([picture.name.as_str()]))?;
    writeln!(out, "  node [shape=box, style=rounded, fontname=Helvetica, fontsize=11];")?;
    writeln!(out, "  edge [fontname=Helvetica, fontsize=9];")?;
    if let Some((_, fault)) = &picture.fault {
        writeln!(
            out,
            "  label={}; labelloc=t; fontname=Helvetica;",
            label([&*format!("{}: {}", fault.code, fault.message)])
        )?;
    }
    for node in &picture.nodes {
        let more = (node.hidden > 0).then(|| format!("{} more not shown", node.hidden));
        let name = Some(node.name.as_str()).filter(|&name| name != node.title);
        let lines = [Some(node.title.as_str()), name, node.value.as_deref(), more.as_deref()];
        let shape = match node.kind {
            VertexKind::Node | VertexKind::Module => "",
            VertexKind::Input | VertexKind::Output => ", shape=ellipse",
            VertexKind::Constant | VertexKind::Initializer => ", shape=note",
        };
        let fill = match node.severity {
            Some(Severity::Error) => ", style=\"rounded,filled\", fillcolor=\"#ffd8d3\"",
            Some(Severity::Warning) => ", style=\"rounded,filled\", fillcolor=\"#fff1b8\"",
            _ => "",
        };
        let focus = if node.is_focus { ", peripheries=2" } else { "" };
        let trail = if node.is_on_trail { TRAIL } else { "" };
        writeln!(out, "  n{} [label={}{shape}{fill}{focus}{trail}];", node.id, label(lines.into_iter().flatten()))?;
    }
    for edge in &picture.edges {
        let (ty, name) = (label([edge.ty.as_str()]), label([edge.name.as_str()]));
        let trail = if edge.is_on_trail { TRAIL } else { "" };
        writeln!(out, "  n{} -> n{} [label={ty}, tooltip={name}{trail}];", edge.from, edge.to)?;
    }
    writeln!(out, "}}")
}
