"""For how long the game ran, and how much of that was examined."""

from dataclasses import astuple, dataclass


@dataclass(frozen=True, slots=True)
class Totals:
    launches: int = 0
    crashes: int = 0  # hangs included
    ran_s: float = 0.0  # without the wait for a first picture, in launches that gave one
    examined_s: float = 0.0
    locked_s: float = 0.0

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    @property
    def examined_share(self) -> float:
        return self.examined_s / self.ran_s if self.ran_s else 0.0
