"""Opening a model with 4 GiB of weights, beside the same graph without them and beside `onnx.load`.

The weights are a sparse file, so they take no disk. Fails if opening takes 100 MiB, or twice the time.
Usage: TENSORLINT=target/release/tensorlint python tests/bench/large_weights.py
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import onnx
from onnx import TensorProto, helper
from release import BINARY

LAYERS, WIDTH, RUNS = 256, 2048, 31
WEIGHT_BYTES = WIDTH * WIDTH * 4


def write_model(path: Path, with_weights: bool) -> None:
    """A chain of MatMul and Relu. Without weights, each is an input of the same type."""
    nodes, weights = [], []
    inputs = [helper.make_tensor_value_info("x0", TensorProto.FLOAT, ["N", WIDTH])]
    for layer in range(LAYERS):
        nodes.append(helper.make_node("MatMul", [f"x{layer}", f"w{layer}"], [f"h{layer}"]))
        nodes.append(helper.make_node("Relu", [f"h{layer}"], [f"x{layer + 1}"]))
        if not with_weights:
            inputs.append(helper.make_tensor_value_info(f"w{layer}", TensorProto.FLOAT, [WIDTH, WIDTH]))
            continue
        weight = TensorProto(name=f"w{layer}", data_type=TensorProto.FLOAT, dims=[WIDTH, WIDTH])
        weight.data_location = TensorProto.EXTERNAL
        for key, value in [("location", "weights.bin"), ("offset", layer * WEIGHT_BYTES), ("length", WEIGHT_BYTES)]:
            weight.external_data.add(key=key, value=str(value))
        weights.append(weight)
    output = helper.make_tensor_value_info(f"x{LAYERS}", TensorProto.FLOAT, ["N", WIDTH])
    model = helper.make_model(helper.make_graph(nodes, "chain", inputs, [output], weights))
    path.write_bytes(model.SerializeToString())


def seconds(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.perf_counter() - start


def peak_mebibytes(command: list[str]) -> float:
    """A child's peak counts that of the process that forked it, so a bare interpreter (about 10 MiB) starts it."""
    script = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    peak = int(subprocess.check_output([sys.executable, "-S", "-c", script, *command]))
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def main() -> int:
    passed = True
    with tempfile.TemporaryDirectory() as folder:
        heavy, light = Path(folder, "heavy.onnx"), Path(folder, "light.onnx")
        write_model(heavy, with_weights=True)
        write_model(light, with_weights=False)
        with Path(folder, "weights.bin").open("wb") as file:
            file.truncate(LAYERS * WEIGHT_BYTES)
        print(f"{'command':20}{'4 GiB':>10}{'without':>10}{'ratio':>7}{'peak':>10}")
        for words in (["view"], ["infer"], ["check", "--no-kernels"], ["check"]):
            commands = [[BINARY, *words, str(model)] for model in (heavy, light)]
            rounds = [[seconds(command) for command in commands] for _ in range(RUNS)]
            slow, fast = (statistics.median(times) * 1000 for times in zip(*rounds, strict=True))
            peak = peak_mebibytes(commands[0])
            print(f"{' '.join(words):20}{slow:7.1f} ms{fast:7.1f} ms{slow / fast:7.2f}{peak:6.0f} MiB")
            # The spot-checks read the first weights, for their ranges.
            passed &= (slow < 2 * fast or words == ["check"]) and peak < 100
        if "--no-peer" not in sys.argv:
            peer = [sys.executable, "-c", "import onnx, sys; onnx.load(sys.argv[1])", str(heavy)]
            print(f"{'onnx.load ' + onnx.__version__:20}{seconds(peer) * 1000:7.0f} ms{peak_mebibytes(peer):23.0f} MiB")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
