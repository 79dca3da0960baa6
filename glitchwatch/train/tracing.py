"""From a torch network to an ONNX graph that answers as it does."""

import logging
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.detectors.runtime import open_cpu_session
from glitchwatch.detectors.still.model_file import IR_VERSION, OPSET
from glitchwatch.train.export import save_graph

_TOLERANCE = 0.01  # logits


def export_logits(
    network: nn.Module, example: Mapping[str, Tensor], metadata: dict[str, str], path: Path
) -> None:
    """For a network whose one output is `logits`."""
    graph = graph_of(network, example, ["logits"])
    check_answers(graph, network, example, {"logits": _TOLERANCE})
    save_graph(graph, metadata, path)


def graph_of(
    network: nn.Module, example: Mapping[str, Tensor], outputs: Sequence[str], **options: Any
) -> onnx.ModelProto:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it misses torchvision, at length
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        program = torch.onnx.export(
            network,
            tuple(example.values()),
            input_names=list(example),
            output_names=list(outputs),
            opset_version=OPSET,
            verbose=False,
            **options,
        )
    assert program is not None
    return program.model_proto


@torch.no_grad()
def check_answers(
    graph: onnx.ModelProto,
    network: nn.Module,
    example: Mapping[str, Tensor],
    tolerances: Mapping[str, float],
) -> None:
    """Raises unless each of these outputs is as torch has it."""
    graph.ir_version = IR_VERSION
    feed = {name: tensor.numpy() for name, tensor in example.items()}
    answers = open_cpu_session(graph.SerializeToString(), 1).run(list(tolerances), feed)
    expected = network(*example.values())
    expected = [expected] if isinstance(expected, Tensor) else expected
    for name, ours, theirs in zip(tolerances, answers, expected, strict=True):
        if not (gap := np.abs(ours - theirs.numpy()).max()) <= tolerances[name]:
            raise GlitchwatchError(
                f"The exported model differs from torch's by {gap:.3g}, so it was not saved. "
                "Upgrade torch and onnxscript, and run the same command: training is not repeated."
            )
