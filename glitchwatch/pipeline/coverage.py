"""How much of a stream was really examined. Without it, silence would look like a clean run."""

from dataclasses import dataclass, field

_MAX_LEVELS = 500


@dataclass(slots=True)
class Coverage:
    """Running counts."""

    frames: int = 0  # that arrived
    dropped: int = 0  # that the source numbered, but that never arrived
    examined: int = 0
    skipped: int = 0  # due for examining, but the detector was behind
    failed: int = 0  # the detector raised on them
    unrecorded: int = 0  # due for clips, but the encoder was behind or failed
    duration_ns: int = 0
    examined_ns: int = 0  # time that was close to an examined frame, or showed one
    played_ns: int = 0  # the part of that in which the picture was moving, outside menus
    shed_ns: int = 0  # in which fewer frames were taken, to spare a game
    levels_ns: dict[str, int] = field(default_factory=dict)  # the same, by declared level
    in_baseline: float | None = None  # the share of the time whose view a baseline has

    def add_play(self, length_ns: int, level: str | None) -> None:
        self.played_ns += length_ns
        if level and (level in self.levels_ns or len(self.levels_ns) < _MAX_LEVELS):
            self.levels_ns[level] = self.levels_ns.get(level, 0) + length_ns
