"""The networks. Each takes RGB in 0-255, batch × 3 × height × width, and normalises it itself."""

import timm
import torch
from timm.data.constants import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn
from torch.nn import functional

# Has no batch statistics to drift between cameras, and trains fast on a CPU.
ENCODER = "convnext_atto.d2_in1k"
_WIDTHS = (40, 80, 160, 320)


class Encoder(nn.Module):
    """ImageNet features at strides 4, 8, 16 and 32."""

    def __init__(self) -> None:
        super().__init__()
        self.stages = timm.create_model(
            ENCODER, pretrained=True, features_only=True, drop_path_rate=0.1
        )
        self.mean = nn.Buffer(255 * torch.tensor(IMAGENET_DEFAULT_MEAN).view(1, 3, 1, 1))
        self.std = nn.Buffer(255 * torch.tensor(IMAGENET_DEFAULT_STD).view(1, 3, 1, 1))

    def forward(self, pictures: Tensor) -> list[Tensor]:
        return list(self.stages((pictures - self.mean) / self.std))


def _block(inputs: int, outputs: int, kernel: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class Segmenter(nn.Module):
    """A feature pyramid that gives logits for each class at half the picture's size."""

    def __init__(self, classes: int, width: int = 48) -> None:
        super().__init__()
        self.encoder = Encoder()
        self.laterals = nn.ModuleList(_block(inputs, width, 1) for inputs in reversed(_WIDTHS))
        self.smoothers = nn.ModuleList(_block(width, width, 3) for _ in _WIDTHS)
        self.head = nn.Conv2d(width, classes * 4, 1)

    def forward(self, pictures: Tensor) -> Tensor:
        merged = None
        levels = reversed(self.encoder(pictures))
        for level, lateral, smoother in zip(levels, self.laterals, self.smoothers, strict=True):
            features = lateral(level)
            if merged is not None:
                features = features + functional.interpolate(merged, scale_factor=2.0)
            merged = smoother(features)
        return functional.pixel_shuffle(self.head(merged), 2)


class Classifier(nn.Module):
    """Gives a map of logits for each class. Its mean is the answer, so the heat map is exact."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.encoder = Encoder()
        self.norm = timm.layers.norm.LayerNorm2d(_WIDTHS[-1])
        self.head = nn.Sequential(nn.Dropout2d(0.2), nn.Conv2d(_WIDTHS[-1], classes, 1))

    def forward(self, pictures: Tensor) -> Tensor:
        maps: Tensor = self.head(self.norm(self.encoder(pictures)[-1]))
        return maps
