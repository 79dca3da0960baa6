"""Which feature goes with which classifier: the paper's Table 2, and what its section 4.1 tries."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from glitchwatch.core.kinds import PAPER_KINDS

Classifier: TypeAlias = Literal["threshold", "LR", "LDA", "SVC", "RF", "CNN"]

# Each feature's steps as the paper names them, and the front end's arrays that hold it.
_FEATURES = {
    "spectrum": ("FT + resize", ("spectrum", "rays", "levels")),
    "picture": ("resize", ("picture",)),
    "hog": ("resize + HOG", ("hog", "strips")),
    "anomaly": ("anomaly + dilation", ("anomaly",)),
    "anomaly_ranks": ("anomaly + dilation + ranks", ("anomaly_ranks",)),
    "both": ("FT + resize + anomaly ranks", ("spectrum", "rays", "levels", "anomaly_ranks")),
    "anomaly_hog": ("anomaly + HOG", ("anomaly_hog",)),
}


@dataclass(frozen=True, slots=True)
class Pairing:
    feature: str
    classifier: Classifier
    pca: bool = False

    @property
    def takes_image(self) -> bool:
        """The other classifiers take one row of numbers."""
        return self.classifier in ("CNN", "threshold")

    @property
    def arrays(self) -> tuple[str, ...]:
        """A feature's first array is its image."""
        arrays = _FEATURES[self.feature][1]
        return arrays[:1] if self.takes_image else arrays

    def __str__(self) -> str:
        return f"{_FEATURES[self.feature][0]}{' + PCA' if self.pca else ''}, {self.classifier}"


TABLE_2 = {
    "shader": Pairing("hog", "LR"),
    "shapes": Pairing("spectrum", "LR"),
    "discoloration": Pairing("spectrum", "LR", pca=True),
    "morse_code": Pairing("spectrum", "SVC"),
    "dotted_lines": Pairing("spectrum", "LR", pca=True),
    "parallel_lines": Pairing("spectrum", "LR", pca=True),
    "triangulation": Pairing("spectrum", "LDA", pca=True),
    "line_pixelation": Pairing("anomaly", "threshold"),
    "stuttering": Pairing("spectrum", "LR", pca=True),
    "tearing": Pairing("hog", "LR"),
}


def _all_but(*kinds: str) -> frozenset[str]:
    return frozenset(PAPER_KINDS) - frozenset(kinds)


_STRAIGHT_EDGED = frozenset({"tearing", "shapes", "shader", "line_pixelation"})
_LARGE = frozenset({"parallel_lines", "shapes", "shader", "discoloration"})
_CONTRASTING = _all_but("triangulation", "tearing", "discoloration")
# Section 4.1 leaves out discoloration as well, yet Table 2 pairs it with the spectrum.
_SPECTRAL = _all_but("tearing")

# The pairings with ranks are not the paper's: a lone threshold fails on dithered games.
# Quickest to train first. Raw pixels always go through PCA, or an SVC would hold whole pictures.
_TRIED_ON = {
    Pairing("anomaly", "threshold"): _CONTRASTING,
    Pairing("anomaly_hog", "threshold"): _CONTRASTING,
    Pairing("anomaly_ranks", "LR"): _CONTRASTING,
    Pairing("anomaly_ranks", "SVC"): _CONTRASTING,
    Pairing("hog", "LR"): _STRAIGHT_EDGED,
    Pairing("hog", "LDA"): _STRAIGHT_EDGED,
    Pairing("spectrum", "LR", pca=True): _SPECTRAL,
    Pairing("spectrum", "LDA", pca=True): _SPECTRAL,
    Pairing("both", "LR", pca=True): _CONTRASTING,
    Pairing("spectrum", "LR"): _SPECTRAL,
    Pairing("spectrum", "SVC", pca=True): _SPECTRAL,
    Pairing("hog", "SVC"): _STRAIGHT_EDGED,
    Pairing("spectrum", "SVC"): _SPECTRAL,
    Pairing("spectrum", "LDA"): _SPECTRAL,
    Pairing("hog", "RF"): _STRAIGHT_EDGED,
    Pairing("spectrum", "RF"): _SPECTRAL,
    Pairing("picture", "LR", pca=True): _STRAIGHT_EDGED,
    Pairing("picture", "LDA", pca=True): _STRAIGHT_EDGED,
    Pairing("picture", "SVC", pca=True): _STRAIGHT_EDGED,
    Pairing("spectrum", "CNN"): _all_but("parallel_lines", "tearing", "discoloration"),
    Pairing("picture", "CNN"): _LARGE,
}


def candidates(kind: str) -> list[Pairing]:
    """The pairings that a search tries for one kind, quickest to train first."""
    return [pairing for pairing, kinds in _TRIED_ON.items() if kind in kinds]
