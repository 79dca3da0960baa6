"""Writes the two networks as ONNX files, and checks that they answer as torch does."""

import logging
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.detectors.change.model import METADATA_KEY, Limits
from glitchwatch.detectors.model_file import OPSET
from glitchwatch.detectors.runtime import open_cpu_session
from glitchwatch.store.whole import write_whole
from glitchwatch.train.export import make_portable

_TOLERANCE = 0.01  # logits


def export(network: nn.Module, example: dict[str, Tensor], limits: Limits, path: Path) -> None:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    inputs = tuple(example.values())
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        names = {"input_names": list(example), "output_names": ["logits"]}
        program = torch.onnx.export(network, inputs, opset_version=OPSET, verbose=False, **names)  # type: ignore[arg-type]
        expected = network(*inputs).numpy()
    assert program
    make_portable(model := program.model_proto)
    onnx.helper.set_model_props(model, {METADATA_KEY: limits.model_dump_json()})
    feed = {name: tensor.numpy() for name, tensor in example.items()}
    (answer,) = open_cpu_session(model.SerializeToString(), 1).run(["logits"], feed)
    if not np.abs(answer - expected).max() <= _TOLERANCE:
        raise GlitchwatchError(
            "The exported network differs from torch's. Upgrade torch and onnxscript, and run the "
            "same command: training is not repeated."
        )
    write_whole(path, model.SerializeToString())
