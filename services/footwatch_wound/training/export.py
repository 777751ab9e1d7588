"""Write a trained network as the ONNX file that is served."""

import io
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import nn


def export(network: nn.Module, classes: Sequence[str], path: Path) -> None:
    traced = io.BytesIO()
    # The tracing exporter writes no source paths into the file.
    torch.onnx.export(
        network.eval(),
        (torch.zeros(1, 3, 128, 160),),
        traced,  # type: ignore[arg-type]
        input_names=["rgb"],
        output_names=["logits"],
        dynamic_axes={"rgb": {2: "height", 3: "width"}, "logits": {2: "rows", 3: "columns"}},
        opset_version=20,
        dynamo=False,
    )
    model = onnx.load_from_string(traced.getvalue())
    _store_as_half(model.graph)
    helper.set_model_props(model, {"classes": json.dumps(list(classes))})
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, path)


def _store_as_half(graph: onnx.GraphProto) -> None:
    """Halves the file. The runtime widens the weights once, as it loads them."""
    for weights in graph.initializer:
        if weights.data_type == onnx.TensorProto.FLOAT and np.prod(weights.dims) > 1000:
            name, half = weights.name, numpy_helper.to_array(weights).astype(np.float16)
            weights.CopyFrom(numpy_helper.from_array(half, f"{name}.half"))
            widen = helper.make_node("Cast", [weights.name], [name], to=onnx.TensorProto.FLOAT)
            graph.node.insert(0, widen)
