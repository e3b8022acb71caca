"""Long files in other frameworks' formats, and ONNX texts with very many of one thing. Each takes a count."""

import json

HEADER = '<ir_version: 9, opset_import: ["" : 18, "local" : 1]>\n'


def torch_program(lines):
    """Residual blocks, as `print(torch.export.export(...))` gives them."""
    hidden, body, weights, x = '"f32[s0, 7, 32]"', [], [], "x"
    while len(body) + len(weights) < lines:
        at, aten = len(weights), "torch.ops.aten"
        weight = f"p_layers_{at}_dense_weight"
        weights.append(weight)
        body += [
            f"# File: network.py:{at % 50 + 9} in forward, code: x = x + self.dense(x).relu().softmax(-1)",
            f"linear_{at}: {hidden} = {aten}.linear.default({x}, {weight});  {weight} = None",
            f"relu_{at}: {hidden} = {aten}.relu.default(linear_{at});  linear_{at} = None",
            f'view_{at}: "f32[s0, 7, 4, 8]" = {aten}.view.default(relu_{at}, [sym_size_int, 7, 4, 8]);  relu_{at} = None',
            f'softmax_{at}: "f32[s0, 7, 4, 8]" = {aten}.softmax.int(view_{at}, 3);  view_{at} = None',
            f"reshape_{at}: {hidden} = {aten}.reshape.default(softmax_{at}, [sym_size_int, 7, 32]);  softmax_{at} = None",
            f"mul_{at}: {hidden} = {aten}.mul.Tensor(reshape_{at}, 0.5);  reshape_{at} = None",
            f"add_{at}: {hidden} = {aten}.add.Tensor({x}, mul_{at});  {x} = mul_{at} = None",
            "",
        ]
        x = f"add_{at}"
    parameters = "".join(f'{weight}: "f32[32, 32]", ' for weight in weights)
    statements = ['sym_size_int: "Sym(s0)" = torch.ops.aten.sym_size.int(x, 0)', *body, f"return ({x},)"]
    return "\n".join(
        [
            "ExportedProgram:",
            "    class GraphModule(torch.nn.Module):",
            f"        def forward(self, {parameters}x: {hidden}):",
            *(" " * 12 + statement for statement in statements),
            "\nGraph signature:\n    # inputs",
            *(f"    {weight}: PARAMETER target='layers.{at}.dense.weight'" for at, weight in enumerate(weights)),
            f"    x: USER_INPUT\n\n    # outputs\n    {x}: USER_OUTPUT\n",
            "Range constraints: {s0: VR[2, int_oo]}\n",
        ]
    )


def openvino_network(nodes):
    def ports(side, ids):
        dims = "".join(f"\t\t\t\t\t<dim>{size}</dim>\n" for size in (1, 8, 4, 4))
        listed = "".join(f'\t\t\t\t<port id="{at}" precision="FP32">\n{dims}\t\t\t\t</port>\n' for at in ids)
        return f"\t\t\t<{side}>\n{listed}\t\t\t</{side}>\n" if listed else ""

    layers, edges, result_ports = [], [], []

    def layer(kind, version, data, sources, has_result=True):
        at, count = len(layers), len(sources)
        data = f"\t\t\t<data {data} />\n" if data else ""
        body = data + ports("input", range(count)) + ports("output", [count] * has_result)
        head = f'<layer id="{at}" name="/layers.{at // 3}/{kind}" type="{kind}" version="opset{version}">'
        layers.append(f"\t\t{head}\n{body}\t\t</layer>\n")
        result_ports.append(count)
        for port, source in enumerate(sources):
            ends = f'from-layer="{source}" from-port="{result_ports[source]}" to-layer="{at}" to-port="{port}"'
            edges.append(f"\t\t<edge {ends} />\n")
        return at

    x = layer("Parameter", 1, 'shape="1,8,4,4" element_type="f32"', [])
    while len(layers) < nodes:
        weights = layer("SoftMax", 8, 'axis="3"', [layer("ReLU", 1, "", [x])])
        x = layer("Add", 1, 'auto_broadcast="numpy"', [x, weights])
    layer("Result", 1, "", [x], has_result=False)
    body = f"\t<layers>\n{''.join(layers)}\t</layers>\n\t<edges>\n{''.join(edges)}\t</edges>\n"
    return f'<?xml version="1.0"?>\n<net name="stack" version="11">\n{body}</net>\n'


def mxnet_symbol(nodes):
    listed = [{"op": "null", "name": "data", "attrs": {"__shape__": "(1, 4, 32)"}, "inputs": []}]

    def node(op, attrs, *sources):
        inputs = [[source, 0, 0] for source in sources]
        listed.append({"op": op, "name": f"stack_{op.lower()}{len(listed)}", "attrs": attrs, "inputs": inputs})
        return len(listed) - 1

    x = 0
    while len(listed) < nodes:
        dense = node("FullyConnected", {"flatten": "False", "no_bias": "True", "num_hidden": "32"}, x, node("null", {}))
        x = node("elemwise_add", {}, x, node("softmax", {"axis": "2"}, node("Activation", {"act_type": "relu"}, dense)))
    arguments = [at for at, it in enumerate(listed) if it["op"] == "null"]
    whole = {"nodes": listed, "arg_nodes": arguments, "heads": [[x, 0, 0]], "attrs": {"mxnet_version": ["int", 10901]}}
    return json.dumps(whole, indent=2)


def chain(count, step, declarations="", dim="N"):
    """`count` nodes, each of the one before. `step(at)` gives what a line has after `x{at+1} =`."""
    lines = "".join(f"  x{at + 1} = {step(at)}\n" for at in range(count))
    return f"{HEADER}g (float[{dim},4] x0) => (float[{dim},4] x{count}) <{declarations}> {{\n{lines}}}\n"


def functions(count):
    body = '<domain: "local", opset_import: ["" : 18]>\nF{} (x) => (y) {{\n  y = Softmax <axis = 1> (x)\n}}\n'
    return chain(count, lambda at: f"local.F{at} (x{at})") + "".join(map(body.format, range(count)))


def python_graphs(count, axis=1):
    graph = f"{HEADER}g (float[N,4] x) => (float[N,4] y) {{\n  y = Softmax <axis = {axis}> (x)\n}}"
    tests = (f'def test_{at}():\n    return onnx.parser.parse_model("""{graph}""")\n\n\n' for at in range(count))
    return "import onnx\n\n\n" + "".join(tests)


def dead_nodes(count):
    return chain(count, lambda at: f"Abs (x{at})\n  dead{at} = Neg (x{at})")


def unused_initializers(count):
    return chain(count, lambda at: f"Abs (x{at})", ",\n".join(f"float[2] w{at} = {{{at}, 1}}" for at in range(count)))


def stale_attributes(count):
    """`axes` has been an input since opset 13."""
    return chain(count, lambda at: f"ReduceSum <axes = [1]> (x{at})").replace(f"4] x{count})", f"1] x{count})")


def reshapes(count, batch):
    targets = ",\n".join(f"int64[2] s{at} = {{{batch}, 4}}" for at in range(count))
    return chain(count, lambda at: f"Reshape (x{at}, s{at})", targets, batch)
