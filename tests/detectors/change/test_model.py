import shutil

import onnx
import pytest

from glitchwatch.core.device import Device
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.detectors.change.model import GATE_FILE, PAIR_FILE, SHIPPED, ChangeModel
from glitchwatch.detectors.still.ensemble import Ensemble
from glitchwatch.train.change.recipe import LIMITS


def test_the_shipped_networks_are_portable_and_fit_the_recipe_and_the_still_model():
    assert ChangeModel(SHIPPED).limits == LIMITS
    assert Ensemble("default", Device.CPU).info.features == LIMITS.features
    for name in GATE_FILE, PAIR_FILE:
        assert {each.domain: each.version for each in onnx.load(SHIPPED / name).opset_import}[
            ""
        ] == 18


def test_a_damaged_network_is_named(tmp_path):
    shutil.copy(SHIPPED / GATE_FILE, tmp_path)
    (tmp_path / PAIR_FILE).write_bytes(b"cut short")
    with pytest.raises(GlitchwatchError, match=r"cannot be loaded.*Install glitchwatch again"):
        ChangeModel(tmp_path)
