//! One file for each diagnostic: its code, its usual severity, its page, its checks and its fixes.
//!
//! To add one, write its file, with a `DEFINITION`, and name it in the list below.
//!
//! No check may walk the whole graph, since all run at every keystroke. One that needs more than a node to decide has
//! the engine *watch* its candidates, by a cheap test on one item, and then looks around from those. A fix need not be
//! sure to work: each is tried on a fork before it is offered. One that holds an inferred size or dtype is worked out
//! with `Fix::later`, so that it does not rest on a binding or on one caller.

use std::sync::LazyLock;

use tensorlint_graph::{Code, Decl, Role};
use tensorlint_ops::{Outcome, Site, Target};

pub use self::too_many_diagnostics::CODE as TOO_MANY_DIAGNOSTICS;
use crate::drafting::{DeclarationWatcher, NodeWatcher};
pub use crate::drafting::{Definition, Group};
use crate::engine::Watchers;

pub(crate) mod constant_softmax;
pub(crate) mod cycle;
pub(crate) mod dead_node;
pub(crate) mod declaration_mismatch;
pub(crate) mod differs_from_reference;
pub(crate) mod differs_on_target;
pub(crate) mod division_by_zero;
pub(crate) mod division_overflow;
pub(crate) mod dtype_mismatch;
pub(crate) mod duplicate_name;
pub(crate) mod float16_literal;
pub(crate) mod index_out_of_range;
pub(crate) mod input_requirement;
pub(crate) mod integer_overflow;
pub(crate) mod internal_error;
pub(crate) mod invalid_attribute;
pub(crate) mod invalid_axis;
pub(crate) mod invalid_directive;
pub(crate) mod invalid_external_data;
pub(crate) mod invalid_literal;
pub(crate) mod invalid_operand;
pub(crate) mod ir_version;
pub(crate) mod limit_exceeded;
pub(crate) mod lossy_cast;
pub(crate) mod masked_row;
pub(crate) mod merged_positions;
pub(crate) mod missing_attribute;
pub(crate) mod missing_external_data;
pub(crate) mod missing_import;
pub(crate) mod missing_type;
pub(crate) mod needs_float32;
pub(crate) mod negative_size;
pub(crate) mod no_kernel;
pub(crate) mod non_finite;
pub(crate) mod nonstandard_op;
pub(crate) mod nonstandard_syntax;
pub(crate) mod not_compared;
pub(crate) mod op_not_in_opset;
pub(crate) mod operand_count;
pub(crate) mod opset_version;
pub(crate) mod outer_output;
pub(crate) mod pinned_dim;
pub(crate) mod pooling_window;
pub(crate) mod probe_incomplete;
pub(crate) mod quantization_saturates;
pub(crate) mod quantization_scale;
pub(crate) mod rank_mismatch;
pub(crate) mod recursive_function;
pub(crate) mod resize_length;
pub(crate) mod shape_mismatch;
pub(crate) mod slice_end;
pub(crate) mod syntax_error;
pub(crate) mod too_many_diagnostics;
pub(crate) mod truncating_division;
pub(crate) mod undefined_value;
pub(crate) mod unknown_attribute;
pub(crate) mod unknown_op;
pub(crate) mod unknown_rank;
pub(crate) mod unreadable_file;
pub(crate) mod unsorted_nodes;
pub(crate) mod unsupported_dtype;
pub(crate) mod unsupported_on_target;
pub(crate) mod unused_initializer;
pub(crate) mod zero_epsilon;

/// In the order of the manual, which is also the order in which the checks run.
pub static ALL: &[Definition] = &[
    shape_mismatch::DEFINITION,
    rank_mismatch::DEFINITION,
    invalid_axis::DEFINITION,
    negative_size::DEFINITION,
    index_out_of_range::DEFINITION,
    pinned_dim::DEFINITION,
    declaration_mismatch::DEFINITION,
    pooling_window::DEFINITION,
    resize_length::DEFINITION,
    slice_end::DEFINITION,
    input_requirement::DEFINITION,
    dtype_mismatch::DEFINITION,
    unsupported_dtype::DEFINITION,
    truncating_division::DEFINITION,
    lossy_cast::DEFINITION,
    float16_literal::DEFINITION,
    non_finite::DEFINITION,
    zero_epsilon::DEFINITION,
    masked_row::DEFINITION,
    constant_softmax::DEFINITION,
    merged_positions::DEFINITION,
    quantization_scale::DEFINITION,
    quantization_saturates::DEFINITION,
    needs_float32::DEFINITION,
    integer_overflow::DEFINITION,
    division_by_zero::DEFINITION,
    division_overflow::DEFINITION,
    invalid_operand::DEFINITION,
    unknown_op::DEFINITION,
    op_not_in_opset::DEFINITION,
    nonstandard_op::DEFINITION,
    unknown_attribute::DEFINITION,
    missing_attribute::DEFINITION,
    invalid_attribute::DEFINITION,
    operand_count::DEFINITION,
    no_kernel::DEFINITION,
    undefined_value::DEFINITION,
    duplicate_name::DEFINITION,
    unsorted_nodes::DEFINITION,
    cycle::DEFINITION,
    outer_output::DEFINITION,
    recursive_function::DEFINITION,
    missing_import::DEFINITION,
    opset_version::DEFINITION,
    ir_version::DEFINITION,
    missing_type::DEFINITION,
    unknown_rank::DEFINITION,
    dead_node::DEFINITION,
    unused_initializer::DEFINITION,
    unsupported_on_target::DEFINITION,
    differs_on_target::DEFINITION,
    differs_from_reference::DEFINITION,
    not_compared::DEFINITION,
    syntax_error::DEFINITION,
    nonstandard_syntax::DEFINITION,
    invalid_literal::DEFINITION,
    missing_external_data::DEFINITION,
    invalid_external_data::DEFINITION,
    unreadable_file::DEFINITION,
    limit_exceeded::DEFINITION,
    invalid_directive::DEFINITION,
    too_many_diagnostics::DEFINITION,
    probe_incomplete::DEFINITION,
    internal_error::DEFINITION,
];

pub(crate) const WATCHERS: Watchers = Watchers { node: is_node_watched, declaration: is_declaration_watched };

fn is_node_watched(site: &Site<'_>, outcome: &Outcome, targets: &[Target]) -> bool {
    static WATCHES: LazyLock<Vec<NodeWatcher>> =
        LazyLock::new(|| ALL.iter().filter_map(|it| it.watches_node).collect());
    WATCHES.iter().any(|watches| watches(site, outcome, targets))
}

fn is_declaration_watched(role: Role, decl: &Decl, is_main: bool) -> bool {
    static WATCHES: LazyLock<Vec<DeclarationWatcher>> =
        LazyLock::new(|| ALL.iter().filter_map(|it| it.watches_declaration).collect());
    WATCHES.iter().any(|watches| watches(role, decl, is_main))
}

/// The diagnostic that users call `name`.
pub fn find(name: &str) -> Option<&'static Definition> {
    ALL.iter().find(|definition| definition.code.name() == name)
}

pub(crate) fn definition_of(code: Code) -> Option<&'static Definition> {
    find(code.name())
}

/// A Markdown list of all the codes, each linked to `CODE.md`.
pub fn index() -> String {
    let mut index = String::from("# Diagnostic codes\n\n`tensorlint explain CODE` prints a code's page.\n");
    for group in ALL.chunk_by(|a, b| a.group == b.group) {
        index += &format!("\n## {}\n\n| Code | Usual severity | Meaning |\n|---|---|---|\n", group[0].group.title());
        for definition in group {
            let (code, severity, summary) = (definition.code, definition.severity.name(), definition.summary());
            index += &format!("| [{code}]({code}.md) | {severity} | {summary} |\n");
        }
    }
    index
}
