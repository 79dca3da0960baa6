"""`broken_geometry`: vertices flung away, triangles joined wrongly, and wireframe."""

import math

import cv2
import numpy as np

from glitchwatch.glitchify import regions
from glitchwatch.glitchify.canvas import Canvas, Region, flat, resized, shrunk
from glitchwatch.glitchify.painters.mesh import triangles
from glitchwatch.glitchify.randomness import Points, RandomSource, heading


def broken_geometry(canvas: Canvas, rand: RandomSource) -> None:
    rand.weighted({_spikes: 5, _bad_indices: 2.5, _wireframe: 2.5})(canvas, rand)


def _spikes(canvas: Canvas, rand: RandomSource) -> None:
    """An object's triangles, each with one vertex far away, perhaps all at the same point."""
    canvas.antialias = rand.chance(0.3)
    centre, radius = canvas.point(rand, 0.15), rand.scaled(50, 300) * canvas.scale
    target = centre + heading(rand.angle()) * rand.uniform(500, 1800) * canvas.scale
    converge, textured = rand.chance(0.45), rand.chance(0.65)
    count = round(rand.scaled(3, 28))
    for _ in range(count):
        base = centre + rand.rng.normal(0, radius / 2, 2)
        flung = base + heading(rand.angle()) * rand.scaled(350, 1800) * canvas.scale
        tip = target if converge else flung
        dx, dy = tip - base
        turn = math.atan2(dy, dx) + math.pi / 2 + rand.uniform(-0.7, 0.7)
        half = heading(turn) * radius * rand.log_uniform(0.1, 0.6)
        _face(canvas, rand, np.array([base - half, base + half, tip]), textured, count)


def _bad_indices(canvas: Canvas, rand: RandomSource) -> None:
    """Triangles between vertices of a mesh that were never neighbours."""
    centre, extent = canvas.point(rand, 0.2), canvas.size * rand.scaled(0.1, 0.5)
    vertices = centre + rand.rng.uniform(-1, 1, (rand.integer(8, 40), 2)) * extent
    textured, count = rand.chance(0.6), round(rand.scaled(6, 40))
    for _ in range(count):
        first, tip = vertices[rand.rng.choice(len(vertices), 2, replace=False)]
        second = first + rand.rng.normal(0, 0.22, 2) * extent
        _face(canvas, rand, np.array([first, second, tip]), textured, count)


def _face(canvas: Canvas, rand: RandomSource, corners: Points, textured: bool, faces: int) -> None:
    """A texture stretched toward one corner becomes streaks of the colours along its base."""
    first, second, tip = corners
    light = rand.log_uniform(0.45, 1.6)
    canvas.polygon(corners, tuple(canvas.colour_at((first + second) / 2) * light))
    if not textured:
        return
    streaks = int(np.clip(np.linalg.norm(second - first) / 3, 2, max(6, 240 // faces)))
    cuts = first + np.sort(rand.rng.random((streaks + 1, 1)), axis=0) * (second - first)
    colours = canvas.colour_at(cuts[1:]) * light * rand.rng.uniform(0.8, 1.2, (streaks, 1))
    slivers = np.stack([cuts[:-1], cuts[1:], np.broadcast_to(tip, (streaks, 2))], axis=1)
    for sliver, colour in zip(np.rint(slivers).astype(np.int32), colours.tolist(), strict=True):
        cv2.fillConvexPoly(canvas.pixels, sliver, colour)
        cv2.polylines(canvas.mask, [sliver], True, (255,))
        cv2.fillConvexPoly(canvas.mask, sliver, (255,))


def _wireframe(canvas: Canvas, rand: RandomSource) -> None:
    """Only the edges are drawn, in the surface's colours or in one, over whatever is behind."""
    side = max(8, canvas.px(rand.log_uniform(36, 190)))
    mesh = triangles(rand, canvas.size, side)
    mesh[..., 1] = _foreshortened(mesh[..., 1], canvas.height, rand.uniform(1, 1.8))
    region = canvas.whole() if rand.chance(0.3) else regions.scene_part(canvas, rand)
    edges = np.zeros((canvas.height, canvas.width), np.uint8)
    outlines = list(mesh[_touching(region, mesh)].astype(np.int32))
    cv2.polylines(edges, outlines, True, (255,))
    if canvas.scale > 0.6 and rand.chance(0.3):
        edges = np.asarray(cv2.dilate(edges, np.ones((2, 2), np.uint8)))
    wires = regions.narrowed(region, edges[region.window])
    rim, _ = cv2.findContours(region.mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    if region.size != (canvas.width, canvas.height):
        cv2.drawContours(wires.mask, rim, -1, (255,))
    if rand.chance(0.3):
        canvas.fill(wires, flat(rand.choice((255, 255, 255), rand.fault_colour()), region.size))
        return
    behind = resized(shrunk(canvas.source, 8)[:1], region.size)
    cleared = rand.choice(rand.dark_colour(25), rand.dark_colour(0), rand.any_colour())
    canvas.fill(region, behind if rand.chance(0.3) else flat(cleared, region.size))
    canvas.fill(wires, canvas.source[region.window])


def _foreshortened(y: Points, height: int, power: float) -> Points:
    """Rows of the mesh crowd together toward the top, as ground does toward the horizon."""
    return np.asarray(np.sign(y) * np.abs(y / height) ** power * height)


def _touching(region: Region, mesh: Points) -> np.typing.NDArray[np.bool_]:
    low, high = np.array([region.left, region.top]), np.add((region.left, region.top), region.size)
    return np.asarray(((mesh.max(axis=1) >= low) & (mesh.min(axis=1) <= high)).all(axis=1))
