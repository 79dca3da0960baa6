"""From torch's network to a model file that answers as it does, and back again."""

import logging
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.detectors.model_file import OPSET, ModelInfo
from glitchwatch.detectors.runtime import open_cpu_session
from glitchwatch.train.default.backbone import FEATURE_STEPS, Backbone
from glitchwatch.train.default.network import KINDS, Combiner, Specialists, WholeModel
from glitchwatch.train.default.shards import Shards
from glitchwatch.train.export import save_model

_INPUTS = ["detail", "texture"]
# Each output with its unit. Features are roots, which magnify rounding near zero.
_OUTPUTS = {
    "score": 1,
    "specialists": 1,
    "heat": 1,
    "features_middle": 4 * FEATURE_STEPS,
    "features_deep": 4 * FEATURE_STEPS,
}
_TOLERANCE = 2e-3
_CHECKED_EXAMPLES = 8


def export(model: WholeModel, examples: Shards, info: ModelInfo, path: Path) -> float:
    """Write the file, and return its largest difference from torch on some of the examples."""
    model = model.cpu().eval()
    chosen = np.linspace(0, len(examples) - 1, _CHECKED_EXAMPLES).astype(int).tolist()
    inputs = [x.byte().contiguous() for x in examples.batch(chosen, torch.device("cpu"))[0][:2]]
    graph = _graph(model, inputs)
    feed = {name: x.numpy() for name, x in zip(_INPUTS, inputs, strict=True)}
    answers = open_cpu_session(graph.SerializeToString(), 1).run(list(_OUTPUTS), feed)
    with torch.no_grad():
        pairs = zip(answers, model(*inputs), _OUTPUTS.values(), strict=True)
        gaps = [np.abs(ours - theirs.numpy()).max() / unit for ours, theirs, unit in pairs]
    difference = float(np.max(gaps))
    if not difference <= _TOLERANCE:
        raise GlitchwatchError(
            f"The exported model differs from torch's by {difference:.3g}, so it was not saved. "
            "Upgrade torch and onnxscript, and run the same command: training is not repeated."
        )
    gains, offsets = (
        tuple(x[:KINDS].tolist()) for x in (model.combiner.log_gain.exp(), model.combiner.offset)
    )
    save_model(graph, info.model_copy(update={"gains": gains, "offsets": offsets}), path)
    return difference


def restore(path: Path) -> WholeModel:
    """The network in a file that `export` wrote."""
    model = WholeModel(Backbone(), Specialists().folded(), Combiner())
    stored = {
        tensor.name: tensor for tensor in onnx.load(path, "protobuf", False).graph.initializer
    }
    try:
        weights = {name: numpy_helper.to_array(stored[name]) for name in model.state_dict()}
        model.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    except (KeyError, RuntimeError) as error:
        raise GlitchwatchError(
            f"{path} was not made by this version's default recipe, so it cannot be trained "
            "further. Use --from default."
        ) from error
    return model.eval()


def _graph(model: WholeModel, inputs: list[Tensor]) -> onnx.ModelProto:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it misses torchvision, at length
    batch = torch.export.Dim("batch")
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            model,
            tuple(x[:2] for x in inputs),
            input_names=_INPUTS,
            output_names=list(_OUTPUTS),
            dynamic_shapes=tuple({0: batch} for _ in inputs),
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    proto: onnx.ModelProto = program.model_proto
    # The exporter folds small weights into constants. `restore` needs each under its own name.
    named = {tensor.name for tensor in proto.graph.initializer}
    for name, weights in model.state_dict().items():
        if name not in named:
            proto.graph.initializer.append(numpy_helper.from_array(weights.numpy(), name))
    return proto
