; Later patterns override earlier ones.
[(identifier) (quoted_name)] @variable

(comment) @comment
[(string) (unclosed_string)] @string
(integer) @number
(float) @number.float
(tensor_data) @number

[(element_type) (attribute_type)] @type.builtin
["seq" "map" "optional" "sparse_tensor" "opaque"] @type.builtin
(dotted_name [(identifier) (quoted_name)] @type)
(shape [(identifier) (quoted_name)] @constant)
(unknown_dim) @constant.builtin

(header_entry key: (identifier) @keyword)
(graph name: (_) @function)
(function name: (_) @function)
(parameters (declaration name: (_) @variable.parameter))
(label name: (_) @label)
(operator domain: (_) @module)
(operator name: (_) @function.call)
(operator overload: (_) @label)
(attribute name: (_) @property)
(attribute_parameters [(identifier) (quoted_name)] @property)
(reference name: (_) @property)

["=" "=>" "@"] @operator
["," ":" "."] @punctuation.delimiter
["(" ")" "[" "]" "{" "}" "<" ">"] @punctuation.bracket
