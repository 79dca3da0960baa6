"""Exports an encoder, and proves that the file answers as torch does."""

import json
import logging
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.detectors.model_file import OPSET
from glitchwatch.detectors.runtime import open_cpu_session
from glitchwatch.store.whole import write_whole
from glitchwatch.train.encoder.network import Encoder
from glitchwatch.train.encoder.workspace import FORMAT
from glitchwatch.train.export import make_portable

_METADATA_KEY = "glitchwatch_encoder"
_OUTPUTS = ["embedding", "features"]
_TOLERANCE = 1e-3
_KEPT = "The backbone's weights and the results are saved."


def export(encoder: Encoder, pictures: Tensor, about: dict[str, Any], path: Path) -> float:
    """Write the file. Return its largest difference from torch, as a share of the largest value."""
    encoder, pictures = encoder.cpu().eval(), pictures.contiguous()
    model = _traced(encoder, pictures[:2])
    onnx.helper.set_model_props(model, {_METADATA_KEY: json.dumps({"format": FORMAT, **about})})
    data = model.SerializeToString()
    answers = open_cpu_session(data, 1).run(_OUTPUTS, {"pictures": pictures.numpy()})
    with torch.no_grad():
        pairs = zip(answers, (output.numpy() for output in encoder(pictures)), strict=True)
        difference = float(np.max([np.abs(a - b).max() / np.abs(b).max() for a, b in pairs]))
    if not difference <= _TOLERANCE:
        raise GlitchwatchError(
            f"The exported encoder differs from torch's by {difference:.3g}, so it was not saved. "
            f"{_KEPT} Upgrade torch and onnxscript, and run the same command."
        )
    write_whole(path, data)
    return difference


def _traced(encoder: Encoder, pictures: Tensor) -> onnx.ModelProto:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                encoder,
                (pictures,),
                input_names=["pictures"],
                output_names=_OUTPUTS,
                dynamic_shapes=({0: torch.export.Dim("batch")},),
                opset_version=OPSET,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        raise GlitchwatchError(
            f"torch cannot export this backbone to ONNX ({type(error).__name__}). {_KEPT} "
            "Upgrade torch and onnxscript, or choose another backbone."
        ) from error
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    make_portable(model)
    return model
