"""Single MXNet layers with seeded attributes, some of which MXNet refuses. A recipe takes a `Draw` and gives a symbol."""

from choices import Choices
from mxnet import sym as S


class Draw(Choices):
    """Makes choices, and variables whose shapes it keeps."""

    def __init__(self, seed):
        super().__init__(seed)
        self.shapes = {}

    def x(self, *shape):
        name = f"x{len(self.shapes)}"
        self.shapes[name] = list(shape)
        return S.var(name)

    def any(self, least_rank=1):
        return self.x(*self.ints(self.randint(least_rank, 4), 1, 4))

    def axis(self):
        return self.randint(-2, 2)


def convolution(d, op):
    axes, groups = d.randint(1, 2), d.randint(1, 2)
    options = {"kernel": d.ints(axes, 1, 3), "stride": d.ints(axes, 1, 3), "dilate": d.ints(axes, 1, 2)}
    options.update(pad=d.ints(axes, 0, 1), num_group=groups, num_filter=2 * d.randint(1, 2), no_bias=d.flag())
    if op is S.Deconvolution:
        options["adj"] = [d.randrange(stride) for stride in options["stride"]]
    return op(d.x(2, 4, *d.ints(axes, 3, 8)), **options)


def pool(d):
    axes = d.randint(1, 3)
    kernel = d.ints(axes, 1, 3)
    options = {"stride": d.ints(axes, 1, 3), "pad": [d.randrange(size) for size in kernel]}
    options.update(pooling_convention=d.choice(["valid", "full"]), count_include_pad=d.flag())
    options.update(pool_type=d.choice(["max", "avg", "sum"]), global_pool=d.random() < 0.2)
    return S.Pooling(d.x(2, 2, *d.ints(axes, 3, 7)), kernel=kernel, **options)


def reshape(d):
    shapes = [(0, -1), (-1, 0), (-2,), (-3, -2), (0, -3, 0), (-2, 1), (0, 0, -4, 2, -1, 0), (-4, 1, 2, -2), (-3, -3)]
    shapes += [(6, -1, 0), (-1, 0, 0), (0, 0, 0, 0, 0), (-3, -3, -3), (0, -4, -1, 3, -2), (-1, -1), (2, -2)]
    return S.reshape(d.x(2, 3, 4, 6), d.choice(shapes), reverse=d.random() < 0.3)


def sliced(d):
    steps = d.choices([None, 1, 2, -1], k=2)
    bounds = [(d.choice([None, 0, 1, -4]), d.choice([None, 3, -1, 9])) for _ in steps]
    bounds = [(end and min(end, 3), None) if step == -1 else (begin, end) for (begin, end), step in zip(bounds, steps)]  # noqa: B905
    return S.slice(d.x(5, 6, 2), [bound[0] for bound in bounds], [bound[1] for bound in bounds], steps)


def resize(d):
    x, mode = (
        d.x(1, 2, *d.ints(2, 3, 11)),
        d.choice(["size", "size", "odd_scale", "to_even_down", "to_even_up", "to_odd_down", "to_odd_up"]),
    )
    options = {"height": d.randint(2, 9), "width": d.randint(2, 9)}
    if mode == "odd_scale" or d.flag():
        options = {name: d.choice([0.5, 2, 1.5, 0.7, 1.3]) for name in ("scale_height", "scale_width")}
    return S.contrib.BilinearResize2D(x, mode=mode, **options)


def recurrent(d):
    options = {"mode": d.choice(["lstm", "gru", "rnn_tanh"]), "bidirectional": d.flag(), "state_outputs": d.flag()}
    if options["mode"] == "lstm" and d.flag():
        options["projection_size"] = 2
    return S.RNN(d.x(5, 2, 3), state_size=4, num_layers=d.randint(1, 3), **options)


def product(d, op, shapes):
    turns = [d.flag(), d.flag()]
    a, b = (d.x(*shape) for shape in shapes(turns))
    return op(a, b, transpose_a=turns[0], transpose_b=turns[1])


def turned(turn, *dims):
    return dims[::-1] if turn else dims


UNARY = "abs negative sign floor ceil round exp erf sin tanh relu sigmoid softsign square"
BINARY = "add sub mul div mod maximum minimum equal not_equal greater lesser_equal"
RECIPES = {
    **{recipe.__name__: recipe for recipe in (pool, reshape, sliced, resize, recurrent)},
    "convolution": lambda d: convolution(d, S.Convolution),
    "deconvolution": lambda d: convolution(d, S.Deconvolution),
    "dense": lambda d: S.FullyConnected(d.any(2), num_hidden=3, flatten=d.flag(), no_bias=d.flag()),
    "dense_given": lambda d: S.FullyConnected(d.x(2, 4), d.x(3, 4), d.x(3), num_hidden=3),
    "batch_norm": lambda d: S.BatchNorm(d.any(2), axis=d.axis(), fix_gamma=d.flag()),
    "dropout": lambda d: S.Dropout(d.any(), 0.5),
    "lrn": lambda d: S.LRN(d.x(1, 6, 2, 3), alpha=0.3, nsize=d.choice([3, 5])),
    "embedding": lambda d: S.Embedding(d.any() * 3, input_dim=4, output_dim=2),
    "adaptive_pool": lambda d: S.contrib.AdaptiveAvgPooling2D(d.x(1, 2, 5, 6), output_size=d.ints(2, 1, 4)),
    "scaled": lambda d: d.choice([S.hard_sigmoid, S.contrib.div_sqrt_dim, lambda x: S.rsqrt(S.abs(x))])(d.any()),
    "layer_norm": lambda d: S.LayerNorm(d.any(2), axis=d.axis()),
    "instance_norm": lambda d: S.InstanceNorm(d.any(3)),
    "unary": lambda d: getattr(S, d.choice(UNARY.split()))(d.any()),
    "activation": lambda d: S.Activation(d.any(), d.choice(["relu", "softrelu", "softsign", "tanh"])),
    "leaky": lambda d: S.LeakyReLU(d.any(2), act_type=d.choice(["leaky", "elu", "gelu", "selu", "prelu"])),
    "broadcasting": lambda d: getattr(S, f"broadcast_{d.choice(BINARY.split())}")(d.x(2, 1, 3), d.x(4, 1)),
    "elementwise": lambda d: d.choice([S.elemwise_add, S.elemwise_div, S.maximum])(d.x(2, 3), d.x(2, 3)),
    "scalar": lambda d: d.choice(
        [lambda x: 2 - x, lambda x: 3 / x, lambda x: x * 0.5, lambda x: x > 0, lambda x: 2**x]
    )(d.any()),
    "reduce": lambda d: d.choice([S.sum, S.mean, S.max, S.prod])(
        d.any(2), axis=d.choice([None, 0, -1, (0, 1), 2]), keepdims=d.flag(), exclude=d.flag()
    ),
    "argmax": lambda d: S.argmax(d.any(), axis=d.axis(), keepdims=d.flag()),
    "softmax": lambda d: d.choice([S.softmax, S.log_softmax])(d.any(3), axis=d.axis()),
    "squeeze": lambda d: S.squeeze(d.x(*d.ints(3, 1, 2)), d.choice([None, 0, (-1, 1)])),
    "expand_dims": lambda d: S.expand_dims(d.any(), d.axis()),
    "transpose": lambda d: S.transpose(d.x(2, 3, 4), d.choice([(), d.sample(range(3), 3)])),
    "swapaxes": lambda d: S.swapaxes(d.any(3), d.axis(), d.axis()),
    "concat": lambda d: S.concat(d.x(2, 3), d.x(2, d.randint(2, 3)), dim=d.randint(-1, 1)),
    "stack": lambda d: S.stack(d.x(2, 3), d.x(2, 3), axis=d.axis()),
    "split": lambda d: S.split(d.x(3, 6, 2), d.randint(2, 3), axis=d.axis(), squeeze_axis=d.flag()),
    "slice_axis": lambda d: S.slice_axis(d.x(4, 5, 3), d.axis(), d.randint(-3, 2), d.choice([None, -1, 3, 4])),
    "slice_like": lambda d: S.slice_like(d.x(4, 5, 3), d.x(2, 3, 3), axes=d.choice([(), 0, (1, -1)])),
    "broadcast_to": lambda d: S.broadcast_to(d.x(1, 3, 1), d.choice([(2, 0, 4), (0, 3, 0), (2, 2, 2)])),
    "broadcast_like": lambda d: S.broadcast_like(
        d.x(1, 3), d.x(4, 3), **d.choice([{}, {"lhs_axes": (0,), "rhs_axes": (1,)}])
    ),
    "broadcast_axis": lambda d: S.broadcast_axis(d.x(1, 3, 1), d.randint(0, 2), 3),
    "tile": lambda d: S.tile(d.any(), d.ints(d.randint(1, 3), 1, 2)),
    "pad": lambda d: S.pad(d.x(1, 2, 4, 5), d.choice(["constant", "edge", "reflect"]), [0] * 4 + d.ints(4, 0, 2), 1.5),
    "dot": lambda d: product(
        d, S.dot, lambda turns: (turned(turns[0], *[2] * d.randint(1, 2), 3), turned(turns[1], 3, 4))
    ),
    "batch_dot": lambda d: product(
        d, S.batch_dot, lambda turns: ((5, *turned(turns[0], 2, 3)), (5, *turned(turns[1], 3, 4)))
    ),
    "take": lambda d: S.take(d.any(3), d.x(2, 2), axis=d.axis()),
    "topk": lambda d: S.topk(d.x(3, 4, 2), d.axis(), d.randint(1, 3), d.choice(["value", "indices", "mask", "both"])),
    "upsampling": lambda d: S.UpSampling(d.x(1, 2, 3, 4), scale=d.randint(1, 3), sample_type="nearest"),
    "blocks": lambda d: d.choice([S.depth_to_space, S.space_to_depth])(d.x(1, 8, 4, 2), 2),
    "softmax_output": lambda d: S.SoftmaxOutput(
        d.any(2), **d.choice([{}, {"multi_output": True}, {"preserve_shape": True}])
    ),
}
