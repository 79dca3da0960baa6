"""The fixed feature extractors that a model file can name.

A stored model depends on exactly what its front end computes, so a released front end never
changes: a different one gets a new name.
"""

import importlib
from collections.abc import Callable
from typing import Any, TypeAlias, cast

from numpy.typing import NDArray

from glitchwatch.core.frame import Pixels

FrontEnd: TypeAlias = Callable[[Pixels], dict[str, NDArray[Any]]]
"""From an RGB picture of any size to the model's inputs by name, each of one fixed shape."""

FRONT_ENDS = {
    "residual-2": "glitchwatch.detectors.still.residual2",
    "paper-1": "glitchwatch.detectors.paper.front_end",
}


def front_end(name: str) -> FrontEnd:
    return cast(FrontEnd, importlib.import_module(FRONT_ENDS[name]).model_inputs)
