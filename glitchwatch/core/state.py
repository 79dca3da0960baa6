"""What an engine says that its game is doing."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any

_KEY = "game_state"
_LEVEL_KEYS = "level", "map", "scene"
_LONGEST_LEVEL = 200  # characters


class State(StrEnum):
    PLAYING = "playing"
    LOADING = "loading"
    MENU = "menu"
    CUTSCENE = "cutscene"
    PAUSED = "paused"


def state_in(context: Mapping[str, Any]) -> State:
    """Anything unknown is play, so that a misspelling silences nothing."""
    value = context.get(_KEY)
    return next((state for state in State if state.value == value), State.PLAYING)


def level_of(context: Mapping[str, Any]) -> str | None:
    """The rest of an engine's context, such as the camera, changes from frame to frame."""
    values = (context.get(key) for key in _LEVEL_KEYS)
    levels = (str(value) for value in values if isinstance(value, str | int) and value != "")
    return next((level[:_LONGEST_LEVEL] for level in levels), None)
