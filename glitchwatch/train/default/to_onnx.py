"""Exports the trained network, and proves that the file answers as torch does."""

import logging
import warnings
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.detectors.model_file import OPSET, ModelInfo
from glitchwatch.detectors.runtime import open_cpu_session
from glitchwatch.train.default.network import WholeModel
from glitchwatch.train.export import save_model

_OUTPUTS = ["score", "specialists", "heat"]
_TOLERANCE = 2e-3


def export(model: WholeModel, planes: Tensor, info: ModelInfo, path: Path) -> float:
    """Write the file, and return its largest difference from torch on `planes`."""
    model = model.cpu().eval()
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it misses torchvision, at length
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            model,
            (planes[:2].contiguous(),),
            input_names=["planes"],
            output_names=_OUTPUTS,
            dynamic_shapes=({0: torch.export.Dim("batch")},),
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    graph = program.model_proto
    answers = open_cpu_session(graph.SerializeToString(), 1).run(
        _OUTPUTS, {"planes": planes.contiguous().numpy()}
    )
    with torch.no_grad():
        pairs = zip(answers, model(planes), strict=True)
        difference = max(float(np.abs(ours - theirs.numpy()).max()) for ours, theirs in pairs)
    if not difference <= _TOLERANCE:
        raise GlitchwatchError(
            f"The exported model differs from torch's by {difference:.3g}, so it was not saved. "
            "Upgrade torch and onnxscript, and run the same command: training is not repeated."
        )
    save_model(graph, info, path)
    return difference
