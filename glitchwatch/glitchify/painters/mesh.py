"""`triangulation`: the picture as flat triangles."""

from typing import cast

import cv2
import numpy as np

from glitchwatch.core.frame import Pixels
from glitchwatch.glitchify import regions
from glitchwatch.glitchify.canvas import Canvas, Region, shrunk, tiled, to_bytes
from glitchwatch.glitchify.randomness import Points, RandomSource

_MAX_CELLS = 900  # an uneven mesh is drawn a triangle at a time
# Four places inside a triangle, as weights of its corners, whose mean stands in for its average.
_SAMPLES = np.array([[2, 2, 2], [4, 1, 1], [1, 4, 1], [1, 1, 4]]) / 6


def paper_triangulation(canvas: Canvas, rand: RandomSource) -> None:
    side = max(2, canvas.px(rand.count(16, 64)))
    canvas.fill(canvas.whole(), _even_mesh(canvas.source, side, side, rand.chance(0.5)))


def wide_triangulation(canvas: Canvas, rand: RandomSource) -> None:
    canvas.opacity = rand.opacity(0.7, 0.15)
    side, even = max(4, canvas.px(rand.scaled(14, 150))), rand.chance(0.35)
    aspect, flipped = rand.choice(1, rand.log_uniform(0.6, 1.7)), rand.chance(0.5)
    miscolouring = rand.choice(0, 0, rand.uniform(0.05, 0.35))
    region = regions.any_part(canvas, rand, 0.45)
    if even:
        source = canvas.source[region.window]
        canvas.fill(region, _even_mesh(source, round(side * aspect), side, flipped))
    else:
        _uneven_mesh(canvas, rand, region, side, miscolouring)


def _even_mesh(picture: Pixels, across: int, down: int, flipped: bool) -> Pixels:
    """Cut each cell of a grid along a diagonal, and give each half its average colour."""
    height, width = picture.shape[:2]
    padded = cv2.copyMakeBorder(
        picture, 0, -height % down, 0, -width % across, cv2.BORDER_REPLICATE
    )
    rows, columns = padded.shape[0] // down, padded.shape[1] // across
    y, x = np.ogrid[:down, :across]
    upper = ((x + 0.5) / across > (y + 0.5) / down)[:, :: -1 if flipped else 1]
    strip_mask = tiled(upper.astype(np.uint8), (padded.shape[1], down))
    counts = np.array([upper.sum(), (~upper).sum()])[:, None, None]
    for strip in padded.reshape(rows, down, -1, 3):
        part = cv2.copyTo(strip, strip_mask)
        both, above = (_cell_sums(half, columns) for half in (strip, part))
        means = to_bytes(np.array([above, both - above]) / counts + 0.5).repeat(across, axis=1)
        strip[:] = means[1]
        part[:] = means[0]
        cv2.copyTo(part, strip_mask, strip)
    return cast(Pixels, padded[:height, :width])


def _cell_sums(strip: cv2.typing.MatLike, columns: int) -> Points:
    by_column = cv2.reduce(strip, 0, cv2.REDUCE_SUM, dtype=cv2.CV_32F).reshape(columns, -1, 3)
    return cast(Points, np.ones(by_column.shape[1], np.float32) @ by_column)


def _uneven_mesh(
    canvas: Canvas, rand: RandomSource, region: Region, side: float, miscolouring: float
) -> None:
    side = max(side, (canvas.width * canvas.height / _MAX_CELLS) ** 0.5)
    mesh = triangles(rand, canvas.size, side)
    shades = 1 + rand.rng.normal(0, miscolouring, (len(mesh), rand.choice(1, 1, 3)))
    small = shrunk(canvas.source, 160)
    grid = np.array(small.shape[1::-1])
    x, y = np.clip(_SAMPLES @ mesh / canvas.size * grid, 0, grid - 1).astype(int).T
    colours = small[y, x].mean(axis=0) * shades
    chosen = _centred_in(canvas, region, mesh)
    shown = (
        chosen & (mesh.max(axis=1) > -1).all(axis=1) & (mesh.min(axis=1) < canvas.size).all(axis=1)
    )
    outlines = mesh[shown].astype(np.int32)
    for corners, colour in zip(outlines, colours[shown].tolist(), strict=True):
        cv2.fillConvexPoly(canvas.pixels, corners, colour)
    if chosen.all():
        canvas.mask[:] = 255
    else:
        for corners in outlines:
            cv2.fillConvexPoly(canvas.mask, corners, (255,))


def triangles(rand: RandomSource, size: Points, side: float) -> Points:
    """A jittered mesh over a picture: triangles x 3 corners x 2."""
    columns, rows = np.ceil(size / side).astype(int) + 2
    nodes = np.stack(np.meshgrid(np.arange(columns + 1), np.arange(rows + 1)), axis=-1) - 1.0
    nodes = (nodes + rand.rng.uniform(-1, 1, nodes.shape) * rand.uniform(0.1, 0.42)) * side
    quads = np.stack([nodes[:-1, :-1], nodes[:-1, 1:], nodes[1:, 1:], nodes[1:, :-1]], axis=2)
    quads = quads.reshape(-1, 4, 2)
    turned = rand.rng.random((len(quads), 1, 1)) < rand.choice(0, 0.5, 0.5, 1)
    quads = np.where(turned, np.roll(quads, 1, axis=1), quads)
    return np.concatenate([quads[:, [0, 1, 2]], quads[:, [0, 2, 3]]])


def _centred_in(canvas: Canvas, region: Region, mesh: Points) -> np.typing.NDArray[np.bool_]:
    centres = np.clip(mesh.mean(axis=1), 0, canvas.size - 1).astype(int) - (region.left, region.top)
    x, y = np.clip(centres, 0, np.array(region.size) - 1).T
    return np.asarray((x == centres[:, 0]) & (y == centres[:, 1]) & (region.mask[y, x] > 0))
