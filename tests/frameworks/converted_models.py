"""PyTorch models, with random weights, that are converted to Relax and to MIL."""

from collections.abc import Callable
from dataclasses import dataclass, field

import torch
import torchvision.models as vision
from torch import nn
from torch.nn import functional as F


@dataclass(frozen=True)
class Sample:
    build: Callable[[], nn.Module]
    shape: tuple[int, ...]
    # The least size of each axis that the dynamic variant leaves open.
    open_axes: dict[int, int] = field(default_factory=dict)
    dtype: torch.dtype = torch.float32

    def example(self):
        return torch.rand(self.shape) if self.dtype.is_floating_point else torch.ones(self.shape, dtype=self.dtype)


class Applied(nn.Module):
    """A function of an input and some layers."""

    def __init__(self, function, *layers):
        super().__init__()
        self.function, self.layers = function, nn.ModuleList(layers)

    def forward(self, x):
        return self.function(x, *self.layers)


def each(*layers):
    return Applied(lambda x, *layers: tuple(layer(x) for layer in layers), *layers)


def segmenter(name):
    model = vision.get_model(name, weights=None, weights_backbone=None, num_classes=3)
    return Applied(lambda x, model: model(x)["out"], model)


def unet(x, down, middle, up, last):
    skip = F.leaky_relu(down(x))
    deep = up(F.elu(middle(F.max_pool2d(skip, 2))))
    return F.log_softmax(last(torch.cat([skip, deep], 1)), 1)


def decoder(tokens, embed, positions, qkv, norm, gate):
    length = tokens.shape[1]
    x = embed(tokens) + positions(torch.arange(length))
    q, k, v = (part.reshape(2, length, 4, 4).transpose(1, 2) for part in qkv(norm(x)).chunk(3, -1))
    q = q * q.cos() + torch.cat([-q[..., 2:], q[..., :2]], -1) * q.sin()
    mask = torch.ones(length, length).triu(1) > 0
    weights = (q @ k.transpose(-1, -2)).masked_fill(mask, -1e4).softmax(-1)
    y = (weights @ v + F.scaled_dot_product_attention(q, k, v, is_causal=True)).transpose(1, 2).flatten(2)
    y = y * torch.rsqrt(y.pow(2).mean(-1, keepdim=True) + 1e-5)
    return F.silu(gate(y))[:, -1].argmax(-1)


def activations():
    names = "ReLU6 Hardswish Hardsigmoid SiLU Mish ELU SELU LeakyReLU Softplus Softsign Tanh Hardtanh GELU Sigmoid"
    return each(*(getattr(nn, name)() for name in names.split()), nn.PReLU(4), nn.GELU("tanh"), nn.GLU(1))


def convolutions():
    return each(
        nn.Conv2d(4, 8, 3, 2, 1, groups=2),
        nn.Conv2d(4, 4, (1, 5), padding=(0, 4), dilation=2, groups=4),
        nn.Conv2d(4, 6, 3, padding="same"),
        nn.Conv2d(4, 6, 3, padding=1, padding_mode="reflect"),
        nn.ConvTranspose2d(4, 6, 2, 2),
        nn.ConvTranspose2d(4, 6, 4, 2, 1, groups=2),
        nn.ConvTranspose2d(4, 2, 3, 2, 1, output_padding=1, bias=False),
    )


def pools():
    return each(
        nn.MaxPool2d(3, 2, ceil_mode=True),
        nn.MaxPool2d(2, 2, 1, ceil_mode=True),
        nn.AvgPool2d(3, 2, 1),
        nn.AvgPool2d(3, 2, 1, ceil_mode=True, count_include_pad=False),
        nn.AvgPool2d((2, 1)),
        nn.AdaptiveAvgPool2d(1),
    )


def upsamplings():
    return each(
        nn.Upsample(scale_factor=2),
        nn.Upsample(scale_factor=2, mode="bilinear"),
        nn.Upsample(scale_factor=3, mode="bilinear", align_corners=True),
        nn.Upsample((7, 20), mode="bilinear"),
        nn.Upsample((24, 30)),
        nn.PixelShuffle(2),
    )


def paddings():
    return each(nn.ZeroPad2d((1, 2, 0, 3)), nn.ReflectionPad2d(2), nn.ReplicationPad2d(1), nn.ConstantPad2d(1, 0.5))


def reductions(x):
    extremes = x.max(), x.max(2)[0], x.argmin(1), x.topk(2)[0]
    return *extremes, x.sum(), x.mean(-1), x.var(1), x.std(2), x.cumsum(1), F.normalize(x), x.logsumexp(1)


def movements(x):
    cut = x[:, 1:], x[:, ::2, -3:], x[0, :, None], x[:, :, [0, 2]], *x.unbind(0), *x.split(3, 2)
    return *cut, x.flip(1), x.roll(1, 2), x.repeat(2, 1, 2), torch.stack([x, x], 1), x[:1].expand(3, -1, -1)


def arithmetic(x):
    rounded = x.floor(), x.ceil(), x.round(), x.sign(), x.abs().sqrt(), x.exp().log(), x.erf(), 2.0 / x, x % 2
    chosen = (
        torch.where(torch.logical_or((x > 0.5) & (x <= 0.9), x != 0), x, 1.0 - x),
        x.clamp(min=0.1),
        torch.maximum(x, -x),
    )
    return *rounded, *chosen, torch.einsum("bij,bkj->bik", x, x), x.int() + 1, torch.zeros_like(x), x.tril()


def recurrent(kind, **options):
    return lambda: Applied(lambda x, layer: layer(x)[0], kind(6, 5, **options))


IMAGE, PLANES = (2, 3, 64, 64), (2, 4, 12, 10)
BATCH, SIDES, LENGTH = {0: 1}, {2: 8, 3: 8}, {1: 4}
CLASSIFIERS = (
    "mobilenet_v2 mobilenet_v3_small efficientnet_b0 shufflenet_v2_x0_5 squeezenet1_1 mnasnet0_5 regnet_y_400mf"
)

SAMPLES = {
    **{name: Sample(lambda name=name: vision.get_model(name), IMAGE) for name in CLASSIFIERS.split()},
    "resnext": Sample(
        lambda: vision.ResNet(vision.resnet.Bottleneck, [1] * 4, 10, groups=4, width_per_group=4),
        IMAGE,
        {0: 1, 2: 64, 3: 64},
    ),
    "densenet": Sample(lambda: vision.DenseNet(4, (2, 2), 8), IMAGE, BATCH),
    "googlenet": Sample(lambda: vision.googlenet(aux_logits=False, init_weights=False, transform_input=True), IMAGE),
    "convnext": Sample(
        lambda: vision.ConvNeXt([vision.convnext.CNBlockConfig(8, 16, 1), vision.convnext.CNBlockConfig(16, None, 1)]),
        IMAGE,
        BATCH,
    ),
    "vit": Sample(lambda: vision.VisionTransformer(64, 16, 1, 2, 16, 32), IMAGE, BATCH),
    "swin": Sample(lambda: vision.SwinTransformer([4, 4], 8, [2, 1], [2, 2], [4, 4]), IMAGE),
    "lraspp": Sample(lambda: segmenter("lraspp_mobilenet_v3_large"), IMAGE),
    "deeplab": Sample(lambda: segmenter("deeplabv3_mobilenet_v3_large"), IMAGE),
    "unet": Sample(
        lambda: Applied(
            unet, nn.Conv2d(3, 4, 3, 1, 1), nn.Conv2d(4, 8, 3, 1, 1), nn.ConvTranspose2d(8, 4, 2, 2), nn.Conv2d(8, 2, 1)
        ),
        IMAGE,
        BATCH,
    ),
    "encoder": Sample(lambda: nn.TransformerEncoderLayer(16, 4, 32, batch_first=True), (2, 7, 16), LENGTH),
    "cross_attention": Sample(
        lambda: Applied(lambda x, layer: layer(x, x[:, :3]), nn.TransformerDecoderLayer(16, 4, 32, batch_first=True)),
        (2, 7, 16),
        LENGTH,
    ),
    "decoder": Sample(
        lambda: Applied(
            decoder, nn.Embedding(50, 16), nn.Embedding(512, 16), nn.Linear(16, 48), nn.LayerNorm(16), nn.Linear(16, 9)
        ),
        (2, 7),
        LENGTH,
        torch.int64,
    ),
    "lstm": Sample(recurrent(nn.LSTM, num_layers=2), (3, 2, 6), {1: 1}),
    "bidirectional_lstm": Sample(recurrent(nn.LSTM, bidirectional=True, batch_first=True), (2, 3, 6), BATCH),
    "gru": Sample(recurrent(nn.GRU, batch_first=True), (2, 3, 6), BATCH),
    "bidirectional_gru": Sample(recurrent(nn.GRU, bidirectional=True), (3, 2, 6)),
    "rnn": Sample(recurrent(nn.RNN), (3, 2, 6)),
    "activations": Sample(activations, PLANES, SIDES),
    "convolutions": Sample(convolutions, PLANES, SIDES),
    "pools": Sample(pools, PLANES, SIDES),
    "adaptive_pools": Sample(lambda: each(nn.AdaptiveAvgPool2d((3, 5)), nn.AdaptiveAvgPool2d(7)), PLANES, BATCH),
    "upsamplings": Sample(upsamplings, PLANES, SIDES),
    "fractional_upsampling": Sample(
        lambda: each(nn.Upsample(scale_factor=1.3, mode="bilinear"), nn.Upsample(scale_factor=0.5)), PLANES
    ),
    "paddings": Sample(paddings, PLANES, SIDES),
    "norms": Sample(
        lambda: each(nn.BatchNorm2d(4), nn.GroupNorm(2, 4), nn.InstanceNorm2d(4, affine=True), nn.LayerNorm([12, 10])),
        PLANES,
        BATCH,
    ),
    "one_dimensional": Sample(
        lambda: each(nn.Conv1d(4, 6, 3, 2), nn.ConvTranspose1d(4, 2, 3, 2), nn.MaxPool1d(2), nn.AvgPool1d(3, 2, 1)),
        (2, 4, 11),
        {2: 8},
    ),
    "three_dimensional": Sample(
        lambda: each(nn.Conv3d(4, 6, 3, 2, 1), nn.MaxPool3d(2), nn.AvgPool3d(2)),
        (2, 4, 6, 5, 8),
        BATCH,
    ),
    "reductions": Sample(lambda: Applied(reductions), (2, 7, 5), LENGTH),
    "movements": Sample(lambda: Applied(movements), (2, 7, 5), LENGTH),
    "arithmetic": Sample(lambda: Applied(arithmetic), (2, 7, 5), LENGTH),
}
