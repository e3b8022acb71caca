"""The classical machine-learning ops of ai.onnx.ml, and the ops on strings."""

from typing import Any

import numpy as np
from builder import FLOAT, ML, Builder
from onnx import numpy_helper

from recipes.registry import recipe

TEXT = ("object",)
TRANSFORMS = ("NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO")
MODES = ("BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ")


def table(b: Builder, ranks: tuple[int, ...] = (2, 2, 2, 1)) -> tuple[str, int]:
    """Rows of features, and how many features there are."""
    x = b.pick(FLOAT, ranks, static_axis=-1)
    b.assume_filled(x)
    return x, b.static(b.dims(x)[-1])


def floats(b: Builder, count: int, least: float = -1, most: float = 1) -> Any:
    return b.array("float32", [count], least, most)


def labels(b: Builder, count: int) -> dict[str, Any]:
    if b.chance():
        return {"classlabels_strings": list("pqrs"[:count])}
    numbers = b.choice([0, 1, 2, 3], [7, 5, 9, 2])[:count]
    return {"classlabels_ints": numbers, "classlabels_int64s": numbers}


@recipe("Scaler Normalizer Binarizer Imputer")
def preprocess(b: Builder, op: str) -> None:
    x, features = table(b)
    count = b.choice(1, features)
    numbers = {name: floats(b, count) for name in ("scale", "offset", "imputed_value_floats")}
    b.op(
        op, x, domain=ML, norm=b.choice("MAX", "L1", "L2"), threshold=b.maybe(0.5), replaced_value_float=0.0, **numbers
    )


@recipe("ArrayFeatureExtractor FeatureVectorizer", 0.5)
def columns(b: Builder, op: str) -> None:
    x, features = table(b)
    if op == "FeatureVectorizer":
        b.op(op, x, x, domain=ML, inputdimensions=[features, features])
    else:
        b.op(op, x, b.weights("int64", b.several(b.between(0, 2), 1, 3), 0, features - 1), domain=ML)


@recipe("LabelEncoder CategoryMapper OneHotEncoder")
def encode(b: Builder, op: str) -> None:
    x = b.pick(("int64", "object"), range(1, 3))
    both: dict[str, Any] = {"int64s": [2, 0, -1], "strings": ["a", "d", "B c"]}
    source, target = ("int64s", "strings") if b.dtype(x) == "int64" else ("strings", "int64s")
    attributes = {f"cats_{source}": both[source], f"keys_{source}": both[source], f"values_{target}": both[target]}
    if op == "CategoryMapper":
        attributes[f"cats_{target}"] = both[target]
    b.op(op, x, domain=ML, classes_strings=both["strings"], default_int64=9, default_string="z", **attributes)


@recipe("LinearClassifier LinearRegressor")
def linear(b: Builder, op: str) -> None:
    x, features = table(b)
    rows = b.between(1, 3)
    b.ops(
        op,
        2 if op == "LinearClassifier" else 1,
        x,
        domain=ML,
        coefficients=floats(b, rows * features),
        intercepts=floats(b, rows),
        targets=rows,
        post_transform=b.maybe(*TRANSFORMS),
        **labels(b, max(rows, 2)),
    )


@recipe("SVMClassifier SVMRegressor")
def support_vectors(b: Builder, op: str) -> None:
    x, features = table(b)
    classes = b.between(2, 4) if op == "SVMClassifier" else 2
    counts, pairs = b.several(classes, 1, 2), classes * (classes - 1) // 2
    attributes: dict[str, Any] = {"rho": floats(b, pairs)}
    if b.chance(0.8):
        attributes |= {
            "coefficients": floats(b, sum(counts) * (classes - 1)),
            "support_vectors": floats(b, sum(counts) * features),
            "vectors_per_class": counts,
            "n_supports": sum(counts),
            "kernel_type": b.choice("LINEAR", "POLY", "RBF", "SIGMOID"),
        }
        if b.chance():
            attributes |= {"prob_a": floats(b, pairs), "prob_b": floats(b, pairs)}
    else:
        attributes["coefficients"] = floats(b, features * (classes if op == "SVMClassifier" else 1))
    attributes |= labels(b, classes) | {"kernel_params": [0.2, 0.5, 2.0], "post_transform": b.maybe(*TRANSFORMS)}
    b.ops(op, 2 if op == "SVMClassifier" else 1, x, domain=ML, one_class=b.maybe(1), **attributes)


@recipe("TreeEnsembleClassifier TreeEnsembleRegressor", 1.5)
def trees(b: Builder, op: str) -> None:
    x, features = table(b)
    classifies = op == "TreeEnsembleClassifier"
    count, targets = b.between(1, 3), b.between(2 if classifies else 1, 3)
    # A binary classifier scores one class. If it scores both, ONNX Runtime ignores its labels.
    scored = 1 if classifies and targets == 2 else targets
    votes = [(tree, leaf, target) for tree in range(count) for leaf in (2, 3, 4) for target in range(scored)]
    prefix = "class" if classifies else "target"
    attributes: dict[str, Any] = {
        "nodes_treeids": [tree for tree in range(count) for _ in range(5)],
        "nodes_nodeids": [0, 1, 2, 3, 4] * count,
        "nodes_modes": [mode for _ in range(count) for mode in (b.choice(*MODES), b.choice(*MODES), *["LEAF"] * 3)],
        "nodes_featureids": b.several(5 * count, 0, features - 1),
        "nodes_values": floats(b, 5 * count),
        "nodes_truenodeids": [1, 3, 0, 0, 0] * count,
        "nodes_falsenodeids": [2, 4, 0, 0, 0] * count,
        f"{prefix}_weights": floats(b, len(votes), b.choice(0, -1), 0.6),
        "base_values": b.maybe(floats(b, scored)),
        "aggregate_function": b.maybe("SUM", "AVERAGE", "MIN", "MAX"),
        "post_transform": b.maybe(*TRANSFORMS),
    }
    for at, name in enumerate(("treeids", "nodeids", "ids")):
        attributes[f"{prefix}_{name}"] = [vote[at] for vote in votes]
    names = labels(b, targets)
    results = b.ops(op, 2 if classifies else 1, x, domain=ML, n_targets=targets, **attributes, **names)
    if classifies and b.chance():
        b.op("ZipMap", results[1], domain=ML, **names)


@recipe("LabelEncoder", 0.2)
def encode_by_tensors(b: Builder, op: str) -> None:
    b.need(b.opsets[ML] >= 4)
    keys, values = (numpy_helper.from_array(array) for array in (np.array([1, -2]), np.array([0.5, 4])))
    default = numpy_helper.from_array(np.array([7.0]))
    b.op(op, b.pick(("int64",)), domain=ML, keys_tensor=keys, values_tensor=values, default_tensor=default)


@recipe("StringConcat StringSplit RegexFullMatch StringNormalizer")
def strings(b: Builder, op: str) -> None:
    x = b.pick(TEXT, [1] if op == "StringNormalizer" else range(1, 3))
    b.assume_filled(x)
    b.ops(
        op,
        2 if op == "StringSplit" else 1,
        x,
        *([b.input("object", b.broadcastable(b.dims(x)))] if op == "StringConcat" else []),
        delimiter=b.maybe(",", " "),
        maxsplit=b.maybe(1),
        pattern=b.choice(r"\w", "a|d", ".*c"),
        stopwords=b.maybe(["a", "b C"]),
        is_case_sensitive=b.maybe(1),
        case_change_action=b.maybe("LOWER", "UPPER"),
        locale="C",
    )


@recipe("TfIdfVectorizer", 0.4)
def ngrams(b: Builder, op: str) -> None:
    x = b.input("int64", [b.dim() for _ in range(b.between(1, 2))], 0, 2)
    shortest = b.between(1, 2)
    b.op(
        op,
        x,
        mode=b.choice("TF", "IDF", "TFIDF"),
        pool_int64s=[0, 2, 0, 1, 1, 1, 2, 0],
        ngram_counts=[0, 2],
        ngram_indexes=b.random.sample(range(5), 5),
        weights=b.maybe(floats(b, 5)),
        min_gram_length=shortest,
        max_gram_length=b.between(shortest, 2),
        max_skip_count=b.between(0, 2),
    )
