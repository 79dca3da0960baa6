"""Exports an encoder, and proves that the file answers as torch does."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.detectors.runtime import open_cpu_session
from glitchwatch.detectors.still.model_file import IR_VERSION
from glitchwatch.train.encoder.network import Encoder
from glitchwatch.train.export import save_graph
from glitchwatch.train.tracing import graph_of

_METADATA_KEY, _FORMAT = "glitchwatch_encoder", 1
_OUTPUTS = ["embedding", "features"]
_TOLERANCE = 1e-3
_KEPT = "The backbone's weights and the results are saved."


def export(encoder: Encoder, pictures: Tensor, about: dict[str, Any], path: Path) -> float:
    """Write the file. Return its largest difference from torch, as a share of the largest value."""
    encoder, pictures = encoder.cpu().eval(), pictures.contiguous()
    model = _traced(encoder, pictures[:2])
    model.ir_version = IR_VERSION
    session = open_cpu_session(model.SerializeToString(), 1)
    answers = session.run(_OUTPUTS, {"pictures": pictures.numpy()})
    with torch.no_grad():
        pairs = zip(answers, (output.numpy() for output in encoder(pictures)), strict=True)
        difference = float(np.max([np.abs(a - b).max() / np.abs(b).max() for a, b in pairs]))
    if not difference <= _TOLERANCE:
        raise GlitchwatchError(
            f"The exported encoder differs from torch's by {difference:.3g}, so it was not saved. "
            f"{_KEPT} Upgrade torch and onnxscript, and run the same command."
        )
    save_graph(model, {_METADATA_KEY: json.dumps({"format": _FORMAT, **about})}, path)
    return difference


def _traced(encoder: Encoder, pictures: Tensor) -> onnx.ModelProto:
    shapes = ({0: torch.export.Dim("batch")},)
    try:
        return graph_of(encoder, {"pictures": pictures}, _OUTPUTS, dynamic_shapes=shapes)
    except torch.onnx.OnnxExporterError as error:
        raise GlitchwatchError(
            f"torch cannot export this backbone to ONNX ({type(error).__name__}). {_KEPT} "
            "Upgrade torch and onnxscript, or choose another backbone."
        ) from error
