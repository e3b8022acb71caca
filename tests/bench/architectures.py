"""PyTorch networks for the benchmarks. Two have trained weights, and the rest are small and seeded."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import timm
import torch
import torchvision
import transformers
from torch import nn

AUTO = torch.export.Dim.AUTO


@dataclass
class Network:
    module: nn.Module
    inputs: dict[str, torch.Tensor]
    #: The axes of every input that may vary.
    free_axes: tuple[int, ...]


class FirstOutput(nn.Module):
    def __init__(self, network: Any, names: list[str]) -> None:
        super().__init__()
        self.network, self.names = network, names

    def forward(self, *inputs: torch.Tensor) -> Any:
        if not isinstance(self.network, transformers.PreTrainedModel):
            result = self.network(*inputs)
        else:
            result = self.network(**dict(zip(self.names, inputs, strict=True)))
        if isinstance(result, torch.Tensor):
            return result
        return next(iter(result.values())) if isinstance(result, dict) else result[0]


def network(module: Any, inputs: dict[str, torch.Tensor], free_axes: tuple[int, ...]) -> Network:
    return Network(FirstOutput(module, list(inputs)).eval(), inputs, free_axes)


def tokens() -> dict[str, torch.Tensor]:
    return {"input_ids": torch.randint(3, 90, (2, 9)), "attention_mask": torch.ones(2, 9, dtype=torch.int64)}


def text(kind: str, **settings: Any) -> Network:
    sizes = {"vocab_size": 99, "hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
    more = {"intermediate_size": 48, "use_cache": False, "initializer_range": 0.2, "pad_token_id": 1}
    config = transformers.AutoConfig.for_model(kind, **sizes | more | settings)
    model = transformers.T5EncoderModel(config) if kind == "t5" else transformers.AutoModel.from_config(config)
    return network(model, tokens(), (0, 1))


def vision(module: nn.Module, side: int = 64, free_axes: tuple[int, ...] = (0,)) -> Network:
    """Fresh batch statistics are 0 and 1, through which a deep network fades to nothing. So they are measured."""
    for layer in module.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = None
    with torch.no_grad():
        module.train()(torch.randn(8, 3, side, side))
    return network(module, {"pixel_values": torch.randn(2, 3, side, side)}, free_axes)


class Recurrent(nn.Module):
    def __init__(self, layer: type[nn.RNNBase], **options: Any) -> None:
        super().__init__()
        self.layer = layer(6, 10, num_layers=2, batch_first=True, **options)
        self.head = nn.Linear(20 if options.get("bidirectional") else 10, 4)

    def forward(self, frames: torch.Tensor) -> Any:
        return self.head(self.layer(frames)[0])


def recurrent(layer: type[nn.RNNBase], **options: Any) -> Network:
    return network(Recurrent(layer, **options), {"frames": torch.randn(2, 7, 6)}, ())


def speech() -> Network:
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 48}
    convolutions = {"conv_dim": [16] * 7, "num_conv_pos_embeddings": 16, "num_conv_pos_embedding_groups": 4}
    model = transformers.Wav2Vec2Model(transformers.Wav2Vec2Config(**sizes, **convolutions))
    return network(model, {"input_values": torch.randn(2, 4000)}, (0, 1))


def whisper() -> Network:
    sizes = {"d_model": 48, "encoder_layers": 2, "decoder_layers": 1, "encoder_ffn_dim": 64, "max_source_positions": 50}
    model = transformers.WhisperModel(transformers.WhisperConfig(**sizes)).encoder
    return network(model, {"input_features": torch.randn(2, 80, 100)}, (0,))


def yolos() -> Network:
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 48}
    config = transformers.YolosConfig(**sizes, image_size=[48, 48], num_detection_tokens=5, initializer_range=0.2)
    return network(transformers.YolosForObjectDetection(config), {"pixel_values": torch.randn(2, 3, 64, 64)}, (0,))


def detr() -> Network:
    sizes = {"d_model": 32, "encoder_layers": 1, "decoder_layers": 2, "encoder_ffn_dim": 48, "decoder_ffn_dim": 48}
    backbone = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1], out_features=["stage2"])
    config = transformers.DetrConfig(**sizes, backbone_config=backbone, num_queries=5, init_std=0.2)
    return network(transformers.DetrForObjectDetection(config), {"pixel_values": torch.randn(2, 3, 64, 64)}, (0,))


def from_timm(name: str, side: int = 64, **options: Any) -> Network:
    return vision(timm.create_model(name, num_classes=10, **options), side)


def minilm() -> Network:
    model = transformers.AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")
    return network(model, tokens(), (0, 1))


def resnet18() -> Network:
    model = timm.create_model("resnet18.a1_in1k", pretrained=True)
    return network(model, {"pixel_values": torch.randn(1, 3, 224, 224)}, ())


ARCHITECTURES: dict[str, Callable[[], Network]] = {
    "minilm": minilm,
    "resnet18": resnet18,
    "lstm": lambda: recurrent(nn.LSTM, bidirectional=True),
    "gru": lambda: recurrent(nn.GRU),
    "llama": lambda: text("llama", num_key_value_heads=2),
    "gpt2": lambda: text("gpt2"),
    "vit": lambda: from_timm("vit_tiny_patch16_224", img_size=64, depth=2),
    "lraspp": lambda: vision(torchvision.models.segmentation.lraspp_mobilenet_v3_large(weights_backbone=None)),
    "shufflenet": lambda: vision(torchvision.models.shufflenet_v2_x0_5(num_classes=10)),
    "t5": lambda: text("t5", d_kv=8, d_ff=48, attn_implementation="eager"),
    "roberta": lambda: text("roberta"),
    "qwen2": lambda: text("qwen2", num_key_value_heads=2),
    "gpt_neox": lambda: text("gpt_neox"),
    "deberta": lambda: text("deberta-v2", relative_attention=True, pos_att_type=["p2c", "c2p"]),
    "albert": lambda: text("albert", embedding_size=16),
    "wav2vec2": speech,
    "whisper": whisper,
    "swin": lambda: from_timm("swin_tiny_patch4_window7_224", 56, img_size=56, depths=(2, 2), num_heads=(3, 6)),
    "efficientnet": lambda: from_timm("tf_efficientnet_lite0"),
    "mixer": lambda: from_timm("mixer_s32_224", img_size=64),
    "squeezenet": lambda: vision(torchvision.models.squeezenet1_1(num_classes=10), 70, (0, 2, 3)),
    "regnet": lambda: vision(torchvision.models.regnet_y_400mf(num_classes=10)),
    "yolos": yolos,
    "detr": detr,
    "rnn": lambda: recurrent(nn.RNN, bidirectional=True),
}
