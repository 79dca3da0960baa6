"""From torch's network to a model file that answers as it does, and back again."""

from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.detectors.still.model_file import ModelInfo
from glitchwatch.train.default.backbone import FEATURE_STEPS, Backbone
from glitchwatch.train.default.network import KINDS, Combiner, Specialists, WholeModel
from glitchwatch.train.default.shards import Shards
from glitchwatch.train.export import save_model
from glitchwatch.train.tracing import check_answers, graph_of

_INPUTS = ["detail", "texture"]
_TOLERANCE = 2e-3
_OUTPUTS = {
    **dict.fromkeys(("score", "specialists", "heat"), _TOLERANCE),
    # Features are roots, which magnify rounding near zero.
    **dict.fromkeys(("features_middle", "features_deep"), 4 * FEATURE_STEPS * _TOLERANCE),
}
_CHECKED_EXAMPLES = 8


def export(model: WholeModel, examples: Shards, info: ModelInfo, path: Path) -> None:
    model = model.cpu().eval()
    chosen = np.linspace(0, len(examples) - 1, _CHECKED_EXAMPLES).astype(int).tolist()
    inputs = [x.byte().contiguous() for x in examples.batch(chosen, torch.device("cpu"))[0][:2]]
    graph = _graph(model, inputs)
    check_answers(graph, model, dict(zip(_INPUTS, inputs, strict=True)), _OUTPUTS)
    gains, offsets = (
        tuple(x[:KINDS].tolist()) for x in (model.combiner.log_gain.exp(), model.combiner.offset)
    )
    save_model(graph, info.model_copy(update={"gains": gains, "offsets": offsets}), path)


def restore(path: Path) -> WholeModel:
    """The network in a file that `export` wrote."""
    model = WholeModel(Backbone(), Specialists().fold(), Combiner())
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
    example = {name: x[:2] for name, x in zip(_INPUTS, inputs, strict=True)}
    shapes = ({0: torch.export.Dim("batch")},) * len(inputs)
    proto = graph_of(model, example, list(_OUTPUTS), dynamic_shapes=shapes)
    # The exporter folds small weights into constants. `restore` needs each under its own name.
    named = {tensor.name for tensor in proto.graph.initializer}
    for name, weights in model.state_dict().items():
        if name not in named:
            proto.graph.initializer.append(numpy_helper.from_array(weights.numpy(), name))
    return proto
