/**
 * @file ONNX's textual syntax, as `onnx/defs/parser.cc` reads it and `onnx/defs/printer.cc` writes it.
 * @license Apache-2.0
 *
 * The grammar accepts more than onnx's parser in five ways:
 * - what onnx's printer writes and its parser rejects, marked "Printer" below;
 * - `//` comments, which onnx-mlir's tests use;
 * - any word as an element type, attribute type or header key, so that a misspelling leaves the tree whole;
 * - a string left open as an attribute's value, which is an `unclosed_string`;
 * - a bare run of nodes, as `onnx.parser.parse_node` takes and as a tool needs to parse one statement alone.
 */

/// <reference types="tree-sitter-cli/dsl" />

const commaSeparated = (rule) => seq(rule, repeat(seq(",", rule)));
const enclosed = (open, rule, close) => seq(open, optional(commaSeparated(rule)), close);

const STRING = /"([^"\\]|\\(.|\n))*"/;
const COMMENT = /(#|\/\/)[^\n]*/;
const TYPE_WORDS = ["seq", "map", "optional", "sparse_tensor", "opaque"];

module.exports = grammar({
  name: "onnx",

  word: ($) => $.identifier,
  extras: ($) => [/[ \t\n\v\f\r]/, $.comment],
  supertypes: ($) => [$._type],
  inline: ($) => [$._name, $._element_type],

  // In `float["a"...`, only the token after the string tells a shape from a scalar's external data.
  conflicts: ($) => [[$.tensor_type]],

  rules: {
    // A function without attributes reads the same as a graph, so the first definition is taken for a graph.
    source_file: ($) =>
      optional(
        choice(
          seq(
            optional($.header),
            choice($.graph, alias($._function_with_attributes, $.function)),
            repeat(seq(optional($.header), $.function)),
          ),
          repeat1($.node),
        ),
      ),

    header: ($) => enclosed("<", $.header_entry, ">"),
    header_entry: ($) =>
      seq(field("key", $.identifier), ":", field("value", choice($.integer, $.string, $.dictionary))),
    dictionary: ($) => enclosed("[", $.pair, "]"),
    pair: ($) => seq(field("key", $.string), ":", field("value", choice($.integer, $.string))),

    // Printer: a subgraph's name may be quoted or empty.
    graph: ($) => seq(optional(field("name", $._name)), $._definition),
    function: ($) =>
      seq(field("name", $._name), optional(field("attributes", $.attribute_parameters)), $._definition),
    _function_with_attributes: ($) =>
      seq(field("name", $._name), field("attributes", $.attribute_parameters), $._definition),
    attribute_parameters: ($) => seq("<", commaSeparated(choice($._name, $.attribute)), ">"),

    _definition: ($) =>
      seq(
        optional(field("inputs", $.parameters)),
        "=>",
        field("outputs", $.parameters),
        optional(field("declarations", $.declarations)),
        field("body", $.body),
      ),
    parameters: ($) => enclosed("(", $.declaration, ")"),
    declarations: ($) => enclosed("<", $.declaration, ">"),
    body: ($) => seq("{", repeat($.node), "}"),

    // A value's name and type, which `=` makes an initializer. A function's operand may be named by a type word.
    declaration: ($) =>
      choice(
        seq(
          optional(field("type", $._type)),
          field("name", $._name),
          optional(seq("=", optional(field("data", $._data)))),
        ),
        field("name", alias(choice(...TYPE_WORDS), $.identifier)),
      ),

    node: ($) =>
      seq(
        optional(field("label", $.label)),
        optional(field("outputs", $.outputs)),
        "=",
        optional(field("operator", $.operator)),
        choice(
          seq(field("attributes", $.attributes), field("inputs", $.inputs)),
          seq(field("inputs", $.inputs), optional(field("attributes", $.attributes))),
        ),
      ),
    label: ($) => seq("[", optional(field("name", $._name)), "]"),
    // An omitted operand is spelled `""` or left out before a comma.
    outputs: ($) => $._operands,
    inputs: ($) => seq("(", optional($._operands), ")"),
    _operands: ($) => choice($._name, seq(repeat1(seq(optional($._name), ",")), optional($._name))),
    operator: ($) =>
      seq(
        optional("."),
        repeat(seq(field("domain", $._name), ".")),
        field("name", $._name),
        optional(seq(":", field("overload", $._name))),
      ),

    attributes: ($) => seq("<", commaSeparated($.attribute), ">"),
    // Printer: a sparse tensor has no value at all, and an empty list of strings is a lone `]`.
    attribute: ($) =>
      seq(
        field("name", $._name),
        optional(seq(":", field("type", alias($.identifier, $.attribute_type)))),
        "=",
        optional(field("value", choice($._value, $.list, alias("]", $.list), $.unclosed_string))),
      ),
    list: ($) => enclosed("[", $._value, "]"),
    _value: ($) => choice($.integer, $.float, $.string, $.reference, $.tensor, $._type, $.graph),
    reference: ($) => seq("@", field("name", $._name)),

    // Printer: the name may be quoted, and external data may follow the type directly.
    tensor: ($) =>
      seq(
        field("type", $._type),
        choice(
          field("name", $._name),
          seq(optional(field("name", $._name)), "=", optional(field("data", $._data))),
          seq(optional(field("name", $._name)), field("data", $._data)),
        ),
      ),
    // Printer: `...` stands for elements it cannot print, and a tensor of no strings is a lone `}`.
    _data: ($) => choice($.tensor_data, $.external_data, alias(choice("...", "}"), $.tensor_data)),
    external_data: ($) => seq("[", commaSeparated($.pair), "]"),
    // One token however many elements it holds: a token per number costs 25 times the time on real weights.
    // It admits no bracket or `=`, so an unclosed one cannot run on through the statements below.
    tensor_data: (_) => token(seq("{", repeat(choice(/[-+.,\w\s]/, STRING, seq(COMMENT, "\n"))), "}")),

    _type: ($) =>
      choice($.tensor_type, $.sequence_type, $.optional_type, $.map_type, $.sparse_tensor_type, $.opaque_type),
    _element_type: ($) => alias($.identifier, $.element_type),
    tensor_type: ($) => seq(field("element", $._element_type), optional(field("shape", $.shape))),
    shape: ($) => enclosed("[", choice($.integer, $.unknown_dim, $._name), "]"),
    unknown_dim: (_) => "?",
    sequence_type: ($) => seq("seq", "(", optional(field("element", $._type)), ")"),
    optional_type: ($) => seq("optional", "(", optional(field("element", $._type)), ")"),
    map_type: ($) => seq("map", "(", field("key", $._element_type), ",", optional(field("value", $._type)), ")"),
    sparse_tensor_type: ($) => seq("sparse_tensor", "(", field("element", $.tensor_type), ")"),
    opaque_type: ($) =>
      seq(
        "opaque",
        "(",
        optional(seq(field("domain", $.dotted_name), ",")),
        optional(field("name", $.dotted_name)),
        ")",
      ),
    dotted_name: ($) => choice(alias($.string, $.quoted_name), seq($.identifier, repeat(seq(".", $.identifier)))),

    _name: ($) => choice($.identifier, alias($.string, $.quoted_name)),

    // `float` comes before `identifier` so that it wins `inf` and `nan` where both could stand.
    integer: (_) => /-?\d+/,
    float: (_) => token(choice(/-?\d+(\.\d*([eE][-+]?\d+)?|[eE][-+]?\d+)/, /-?(inf|infinity|nan)/i)),
    string: (_) => STRING,
    // Never valid. Without it, a quote with no partner makes the rest of the file one unreadable token.
    unclosed_string: (_) => /"[^"\n>]*/,
    identifier: (_) => /[A-Za-z_][A-Za-z0-9_]*/,
    comment: (_) => COMMENT,
  },
});
