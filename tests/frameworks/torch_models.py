"""Whole PyTorch models to export, with random weights."""

import torch
import torchvision
from torch import nn
from torch.export import Dim

AUTO = Dim.AUTO
BATCH, PLANE, SEQUENCE = {0: AUTO}, {0: AUTO, 2: AUTO, 3: AUTO}, {0: AUTO, 1: AUTO}


def vision(name, dynamic=None, size=(224, 224), **options):
    def build():
        if name.split("_")[0] in ("fcn", "deeplabv3", "lraspp"):
            options["weights_backbone"] = None
        model = torchvision.models.get_model(name, weights=None, **options)
        return model, [torch.randn(2, 3, *size)], [dynamic]

    return build


def small_vit():
    model = torchvision.models.VisionTransformer(32, 8, 2, 4, 32, 64, num_classes=10)
    return model, [torch.randn(2, 3, 32, 32)], [BATCH]


def small_swin(block=None, merging=None):
    swin = torchvision.models.swin_transformer
    options = {"block": block, "downsample_layer": merging or swin.PatchMerging}
    model = swin.SwinTransformer([4, 4], 16, [2, 2], [2, 4], [4, 4], num_classes=10, **options)
    return model, [torch.randn(2, 3, 56, 56)], [None]


def small_maxvit():
    model = torchvision.models.MaxVit((64, 64), 16, 4, [16, 32], [1, 1], 8, 0.0, num_classes=10)
    return model, [torch.randn(2, 3, 64, 64)], [None]


class UNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.down = nn.Sequential(nn.ReflectionPad2d(1), nn.Conv2d(3, 8, 3), nn.InstanceNorm2d(8), nn.LeakyReLU(0.2))
        self.middle = nn.Sequential(
            nn.MaxPool2d(2), nn.Conv2d(8, 16, 3, padding="same"), nn.GroupNorm(4, 16), nn.Mish()
        )
        self.up = nn.Sequential(nn.ConvTranspose2d(16, 8, 3, 2, 1, 1, groups=2), nn.PReLU(8))
        self.head = nn.Sequential(nn.Conv2d(16, 12, 1), nn.PixelShuffle(2), nn.Upsample(scale_factor=1.5), nn.ELU())

    def forward(self, x):
        skip = self.down(x)
        up = nn.functional.interpolate(self.up(self.middle(skip)), size=skip.shape[2:], mode="bicubic")
        return self.head(torch.cat([skip, up], 1)).log_softmax(1).argmax(1)


class Decoder(nn.Module):
    """A language model's block: rotary positions, grouped queries, RMS norm and a gated feed-forward layer."""

    def __init__(self):
        super().__init__()
        self.words, self.norm = nn.Embedding(50, 32), nn.RMSNorm(32)
        self.qkv, self.gate, self.out = nn.Linear(32, 64), nn.Linear(32, 128), nn.Linear(64, 50, bias=False)
        self.register_buffer("positions", torch.randn(1, 128, 32))

    def forward(self, ids, past):
        batch, length = ids.shape
        x = self.words(ids) + self.positions[:, :length]
        q, k, v = (t.view(batch, length, -1, 8).transpose(1, 2) for t in self.qkv(self.norm(x)).split([32, 16, 16], -1))
        angles = torch.outer(torch.arange(past.shape[2], past.shape[2] + length).float(), 1e-2 ** torch.arange(4.0))
        angles = torch.cat([angles, angles], -1)
        q = q * angles.cos() + torch.cat([-q[..., 4:], q[..., :4]], -1) * angles.sin()
        k, v = torch.cat([past, k], 2), torch.cat([past, v], 2)
        mask = torch.ones(length, k.shape[2], dtype=torch.bool).tril(1)
        fused = nn.functional.scaled_dot_product_attention(q, k, v, mask, enable_gqa=True)
        scores = torch.einsum("bhqd,bhkd->bhqk", q, k.repeat_interleave(2, 1)).masked_fill(~mask, float("-inf"))
        plain = scores.softmax(-1) @ v[:, :, None].expand(-1, -1, 2, -1, -1).flatten(1, 2)
        x = x + (fused + plain).transpose(1, 2).reshape(batch, length, 32)
        a, b = self.gate(x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6)).chunk(2, -1)
        return self.out(nn.functional.silu(a) * b)[:, -1].topk(3)


class Regions(nn.Module):
    """What is exported as subgraphs."""

    def forward(self, x):
        with torch.no_grad():
            table = x.cumsum(0).cos()
        with torch.autocast("cpu", torch.bfloat16):
            narrow = x @ table.T
        return torch.cond(x.sum() > 0, torch.sin, torch.relu, (narrow.float(),)).sum(1)


def recurrent(kind, **options):
    return lambda: (kind(6, 10, **options), [torch.randn(3, 4, 6)], [None])


def cell(kind):
    return lambda: (kind(6, 10), [torch.randn(3, 6)], [BATCH])


def transformer():
    model = nn.Transformer(16, 4, 1, 1, 32, batch_first=True)
    return model, [torch.randn(2, 5, 16), torch.randn(2, 7, 16)], [{1: AUTO}, {1: AUTO}]


def attention():
    inputs = [torch.randn(5, 2, 16), torch.randn(7, 2, 12), torch.randn(7, 2, 8), torch.zeros(2, 7, dtype=torch.bool)]
    return nn.MultiheadAttention(16, 4, kdim=12, vdim=8), inputs, [SEQUENCE] * 4


def decoder():
    inputs = [torch.randint(50, (2, 5)), torch.randn(2, 2, 7, 8)]
    return Decoder(), inputs, [{0: AUTO, 1: Dim("length", max=127)}, {0: AUTO, 2: AUTO}]


SWIN = torchvision.models.swin_transformer

# Each gives a model, its inputs, and the dynamic axes of each input.
MODELS = {
    "alexnet": vision("alexnet", BATCH),
    "resnext": vision("resnext50_32x4d"),
    "resnet_dynamic": vision("resnet18", PLANE),
    "squeezenet_dynamic": vision("squeezenet1_1", PLANE),
    "mobilenet_v2": vision("mobilenet_v2", width_mult=0.25),
    "mobilenet_v3": vision("mobilenet_v3_small", BATCH),
    "efficientnet": vision("efficientnet_b0"),
    "shufflenet": vision("shufflenet_v2_x0_5", BATCH),
    "mnasnet": vision("mnasnet0_5"),
    "googlenet": vision("googlenet", init_weights=False, transform_input=True),
    "convnext": vision("convnext_tiny"),
    "densenet": lambda: (torchvision.models.DenseNet(8, (2, 2), 16), [torch.randn(2, 3, 64, 64)], [PLANE]),
    "lraspp": vision("lraspp_mobilenet_v3_large", size=(97, 130)),
    "deeplab": vision("deeplabv3_mobilenet_v3_large", size=(96, 128)),
    "vit": small_vit,
    "swin": small_swin,
    "swin_v2": lambda: small_swin(SWIN.SwinTransformerBlockV2, SWIN.PatchMergingV2),
    "maxvit": small_maxvit,
    "unet_dynamic": lambda: (UNet(), [torch.randn(2, 3, 20, 28)], [PLANE]),
    "transformer": transformer,
    "attention": attention,
    "decoder": decoder,
    "rnn": recurrent(nn.RNN, num_layers=2),
    "rnn_relu": recurrent(nn.RNN, nonlinearity="relu", bias=False, bidirectional=True),
    "gru": recurrent(nn.GRU, num_layers=2, bidirectional=True, batch_first=True),
    "lstm": recurrent(nn.LSTM, num_layers=2, bidirectional=True),
    "lstm_projected": recurrent(nn.LSTM, proj_size=4, batch_first=True),
    "rnn_cell": cell(nn.RNNCell),
    "gru_cell": cell(nn.GRUCell),
    "lstm_cell": cell(nn.LSTMCell),
}
