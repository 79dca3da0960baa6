"""Pauses before a restart, which grow while the failures go on."""

FIRST_S = 1.0
MAX_S = 60.0
STEADY_S = 60.0  # a run of this length shows that starting works


class Backoff:
    def __init__(self) -> None:
        self.failures = 0  # in a row

    def pause_s(self, has_failed: bool, ran_s: float) -> float:
        self.failures = (self.failures if ran_s < STEADY_S else 0) + 1 if has_failed else 0
        return float(min(MAX_S, FIRST_S * 2 ** min(max(0, self.failures - 1), 32)))
