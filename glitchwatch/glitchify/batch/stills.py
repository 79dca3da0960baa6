"""Paints a copy of a picture."""

from PIL import Image

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.frame import Pixels
from glitchwatch.glitchify.batch.folder import masks_for
from glitchwatch.glitchify.batch.job import Job
from glitchwatch.glitchify.batch.layers import result
from glitchwatch.glitchify.batch.manifest import Entry, Label


def paint_still(job: Job, picture: Pixels) -> Entry:
    if not job.options.kinds:
        raise GlitchwatchError(
            f"{job.source} is a picture, and a glitch in time needs a video. Choose another --kind."
        )
    layers = job.chooser.choose(picture, lambda: None)
    path = job.folder.save(job.stem, Image.fromarray(result(picture, layers)))
    appearances = job.folder.appearances(
        layers, masks_for(path) if job.options.masks else None, 0, 0.0
    )
    job.sheet.add(picture, layers, path)
    return Entry(
        source=str(job.source),
        path=path,
        width=picture.shape[1],
        height=picture.shape[0],
        frame_count=1,
        preset=job.options.preset,
        seed=job.options.seed,
        glitches=tuple(
            Label.of(
                glitch.kind, glitch.seed, painted.severity, [appearances[glitch]], painted.area
            )
            for glitch, painted in layers.items()
        ),
        warnings=tuple(job.warn_if_missing(layers, "on this picture")),
    )
