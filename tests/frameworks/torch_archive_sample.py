"""Writes the archives in packages/ with `torch.export.save`, and beside each the results that PyTorch gives."""

import re
from pathlib import Path

import numpy as np

PACKAGES = Path(__file__).parent / "packages"
VISION = PACKAGES / "vision.pt2"
TEXT = PACKAGES / "text.pt2"
LOCAL_FOLDERS = r'(?<=File ")[^"]*/(?=site-packages/|frameworks/)'


def save(path: Path, module: object, inputs: dict, free_axes: dict) -> None:
    import torch

    program = torch.export.export(module, tuple(inputs.values()), dynamic_shapes=free_axes)
    for inner in program.graph_module.modules():
        for node in inner.graph.nodes:
            if "stack_trace" in node.meta:
                node.meta["stack_trace"] = re.sub(LOCAL_FOLDERS, "", node.meta["stack_trace"])
    torch.export.save(program, path)
    np.savez(path.with_suffix(".inputs.npz"), **{name: value.numpy() for name, value in inputs.items()})
    np.savez(path.with_suffix(".outputs.npz"), *(result.detach().numpy() for result in module(*inputs.values())))


def write() -> None:
    import torch
    from torch import nn

    class Vision(nn.Module):
        """Weights that are stored channels last, buffers, a write to a slice and two results."""

        def __init__(self) -> None:
            super().__init__()
            self.conv = nn.Conv2d(3, 4, 3).to(memory_format=torch.channels_last)
            self.norm = nn.BatchNorm2d(4)
            self.norm.running_var.uniform_(0.5, 2)

        def forward(self, image: torch.Tensor) -> tuple[torch.Tensor, ...]:
            features = self.norm(self.conv(image)).relu()
            features[:, 0] = 0.5
            return nn.functional.max_pool2d(features, 2, ceil_mode=True), features.mean((2, 3))

    class Text(nn.Module):
        """Tied weights, a constant that is part of a larger tensor, a `no_grad` region and an infinite argument."""

        def __init__(self) -> None:
            super().__init__()
            self.embedding = nn.Embedding(11, 6)
            self.head = nn.Linear(6, 11, bias=False)
            self.head.weight = self.embedding.weight
            self.rates = torch.rand(4, 6)[2]

        def forward(self, ids: torch.Tensor) -> tuple[torch.Tensor, ...]:
            with torch.no_grad():
                positions = (torch.arange(ids.shape[1])[:, None] * self.rates).sin()
            scores = self.head(self.embedding(ids) + positions)
            return (scores.masked_fill(torch.arange(11) == 0, -torch.inf).softmax(-1),)

    torch.manual_seed(0)
    save(VISION, Vision().eval(), {"image": torch.randn(2, 3, 7, 7)}, {"image": {0: torch.export.Dim("batch")}})
    length = torch.export.Dim("length", min=3, max=9)
    save(TEXT, Text().eval(), {"ids": torch.randint(11, (2, 5))}, {"ids": {1: length}})


if __name__ == "__main__":
    write()
