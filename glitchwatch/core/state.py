"""What an engine says that its game is doing."""

from collections.abc import Mapping
from enum import Enum
from typing import Any

_KEY = "game_state"


class State(Enum):
    PLAYING = "playing"
    LOADING = "loading"
    MENU = "menu"
    CUTSCENE = "cutscene"
    PAUSED = "paused"


def state_in(context: Mapping[str, Any]) -> State:
    """Anything unknown is play, so that a misspelling silences nothing."""
    value = context.get(_KEY)
    return next((state for state in State if state.value == value), State.PLAYING)
