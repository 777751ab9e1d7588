"""Write a trained network as the ONNX file that is served."""

import copy
import json
from collections.abc import Sequence
from pathlib import Path

import onnx
import torch
from onnxruntime.quantization import quantize_dynamic
from timm.models.convnext import ConvNeXtBlock
from torch import nn


def export(network: nn.Module, classes: Sequence[str], path: Path) -> None:
    network = copy.deepcopy(network).eval()
    for block in list(network.modules()):
        if isinstance(block, ConvNeXtBlock):
            _use_matrix_products(block)
    path.parent.mkdir(parents=True, exist_ok=True)
    # The tracing exporter writes no source paths into the file.
    torch.onnx.export(
        network,
        (torch.zeros(1, 3, 128, 160),),
        path,
        input_names=["rgb"],
        output_names=["logits"],
        dynamic_axes={"rgb": {2: "height", 3: "width"}, "logits": {2: "rows", 3: "columns"}},
        opset_version=20,
        dynamo=False,
    )
    model = onnx.load(path)
    onnx.helper.set_model_props(model, {"classes": json.dumps(list(classes))})
    # Seven-bit weights cannot overflow on processors without VNNI.
    quantize_dynamic(model, path, ["MatMul"], per_channel=True, reduce_range=True)


def _use_matrix_products(block: ConvNeXtBlock) -> None:
    """The same sums as the 1×1 convolutions, in the form that runs fast on integers."""
    norm = nn.LayerNorm(block.conv_dw.out_channels, eps=1e-6)
    norm.load_state_dict(block.norm.state_dict())
    block.set_submodule("norm", norm)
    for name in ("mlp.fc1", "mlp.fc2"):
        weights = block.get_submodule(name).state_dict()
        linear = nn.Linear(weights["weight"].shape[1], len(weights["bias"]))
        linear.load_state_dict({"weight": weights["weight"].flatten(1), "bias": weights["bias"]})
        block.set_submodule(name, linear)
    block.use_conv_mlp = False
