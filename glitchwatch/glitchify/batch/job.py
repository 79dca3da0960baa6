"""What painting one input needs, whether it is a picture or a video."""

import random
from dataclasses import dataclass
from pathlib import Path, PurePath

from glitchwatch.glitchify.batch.folder import Folder
from glitchwatch.glitchify.batch.layers import GlitchChooser, Layers
from glitchwatch.glitchify.batch.options import PaintOptions
from glitchwatch.glitchify.batch.sheet import Sheet


@dataclass(frozen=True, slots=True)
class Job:
    source: Path
    stem: PurePath
    options: PaintOptions
    chooser: GlitchChooser
    folder: Folder
    sheet: Sheet
    rng: random.Random  # for the temporal glitches; shared by the copies, so that they differ

    def warn_if_missing(self, layers: Layers, where: str) -> list[str]:
        """A warning, if fewer glitches could be seen than were asked for."""
        if len(layers) >= self.options.per_frame:
            return []
        painted = f"Only {len(layers)} of {self.options.per_frame} kinds" if layers else "Nothing"
        return [f"{painted} could be seen {where}. Try another --kind, --seed or --severity."]
