"""Writes an ONNX graph as a glitchwatch model file."""

from pathlib import Path

import onnx

from glitchwatch.detectors.model_file import IR_VERSION, METADATA_KEY, ModelInfo
from glitchwatch.store.whole import write_whole


def save_model(model: onnx.ModelProto, info: ModelInfo, path: Path) -> None:
    """Describe the graph, check it, and put it in place whole."""
    make_portable(model)
    onnx.helper.set_model_props(model, {METADATA_KEY: info.model_dump_json()})
    onnx.checker.check_model(model)
    write_whole(path, model.SerializeToString())


def make_portable(model: onnx.ModelProto) -> None:
    model.ir_version = IR_VERSION
    graph = model.graph
    # torch's exporter records stack traces, and with them the paths of the training machine.
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    graph.ClearField("value_info")
