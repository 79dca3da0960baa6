"""What painting one input needs, whether it is a picture or a video."""

import random
from dataclasses import dataclass
from pathlib import Path, PurePath

from glitchwatch.glitchify.batch.folder import Folder
from glitchwatch.glitchify.batch.layers import Chooser, Layers
from glitchwatch.glitchify.batch.recipe import Recipe
from glitchwatch.glitchify.batch.sheet import Sheet


@dataclass(frozen=True, slots=True)
class Job:
    source: Path
    stem: PurePath
    recipe: Recipe
    chooser: Chooser
    folder: Folder
    sheet: Sheet
    rng: random.Random  # for the glitches in time; shared by the copies, so that they differ

    def shortfall(self, layers: Layers, where: str) -> list[str]:
        """A warning, if fewer glitches could be seen than were asked for."""
        if len(layers) >= self.recipe.per_frame:
            return []
        painted = f"Only {len(layers)} of {self.recipe.per_frame} kinds" if layers else "Nothing"
        return [f"{painted} could be seen {where}. Try another --kind, --seed or --severity."]
