import numpy as np
import onnx
import pytest

from glitchwatch.core.device import Device
from glitchwatch.detectors.runtime import Session
from glitchwatch.detectors.still.precision import Probe, open_gpu_session
from glitchwatch.detectors.still.rewrites import halved
from tests.detectors.fake_gpu import card_fixture  # noqa: F401

MODEL = onnx.parser.parse_model("""
<ir_version: 10, opset_import: ["" : 18]>
small (float[1, 2] x) => (float[1, 2] logits, float[1, 2] hidden)
<float[2, 2] weights = {1, 0.5, -1, 2}, float offset = {0.25}> {
    first = MatMul(x, weights)
    hidden = Relu(first)
    second = MatMul(hidden, weights)
    logits = Add(second, offset)
}
""").SerializeToString()
INPUTS = {"x": np.array([[2, 1]], np.float32)}


def test_products_are_halved_and_the_last_steps_and_the_outputs_are_not():
    half = halved(MODEL)
    nodes = onnx.load_from_string(half).graph.node
    in_half = [node.op_type for node in nodes if node.output[0].endswith("/float16")]
    assert sorted(in_half) == ["Cast", "MatMul", "MatMul", "Relu"]
    outputs = Session(half).run(INPUTS)
    assert {array.dtype.name for array in outputs.values()} == {"float32"}
    assert (outputs["logits"].tolist(), outputs["hidden"].tolist()) == ([[-1.75, 6.75]], [[1, 3]])


@pytest.mark.parametrize(
    ("full_error", "half_error", "is_half"),
    [(0, 0.05, True), (0.4, 0.45, True), (0, 0.3, False), (0, np.inf, False), (2, 0, None)],
)
def test_half_precision_is_used_only_if_it_is_as_good(card, full_error, half_error, is_half):
    card.spoil = lambda on, outputs: [outputs[0] + (half_error if on.is_half else full_error)]
    probe = Probe(INPUTS, ["logits"], lambda: Session(MODEL).run(INPUTS), lambda x: x["logits"])
    session = open_gpu_session(MODEL, probe, Device.DIRECTML)
    if is_half is None:
        assert not session.is_open and "2.0 logits from the CPU's" in session.cause
    else:
        assert (session.is_open, session.is_half) == (True, is_half)
