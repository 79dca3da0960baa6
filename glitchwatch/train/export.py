"""Writes an ONNX graph as one of glitchwatch's files."""

from pathlib import Path

import onnx

from glitchwatch.detectors.still.model_file import IR_VERSION, METADATA_KEY, ModelInfo
from glitchwatch.system.atomic import write_atomically


def save_model(model: onnx.ModelProto, info: ModelInfo, path: Path) -> None:
    save_graph(model, {METADATA_KEY: info.model_dump_json()}, path)


def save_graph(model: onnx.ModelProto, metadata: dict[str, str], path: Path) -> None:
    model.ir_version = IR_VERSION
    graph = model.graph
    # torch's exporter records stack traces, and with them the paths of the training machine.
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    graph.ClearField("value_info")
    onnx.helper.set_model_props(model, metadata)
    onnx.checker.check_model(model)
    write_atomically(path, model.SerializeToString())
