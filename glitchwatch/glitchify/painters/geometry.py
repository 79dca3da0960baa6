"""`broken_geometry`: vertices flung away, triangles joined wrongly, and wireframe."""

import math

import cv2
import numpy as np

from glitchwatch.glitchify import regions
from glitchwatch.glitchify.canvas import Canvas, Region, flat, resized, shrunk
from glitchwatch.glitchify.dice import Dice, Points, heading
from glitchwatch.glitchify.painters.mesh import triangles


def broken_geometry(canvas: Canvas, dice: Dice) -> None:
    dice.weighted({_spikes: 5, _bad_indices: 2.5, _wireframe: 2.5})(canvas, dice)


def _spikes(canvas: Canvas, dice: Dice) -> None:
    """An object's triangles, each with one vertex far away, perhaps all at the same point."""
    canvas.antialias = dice.chance(0.3)
    centre, radius = canvas.point(dice, 0.15), dice.graded(50, 300) * canvas.scale
    target = centre + heading(dice.angle()) * dice.between(500, 1800) * canvas.scale
    converge, textured = dice.chance(0.45), dice.chance(0.65)
    count = round(dice.graded(3, 28))
    for _ in range(count):
        base = centre + dice.rng.normal(0, radius / 2, 2)
        flung = base + heading(dice.angle()) * dice.graded(350, 1800) * canvas.scale
        tip = target if converge else flung
        dx, dy = tip - base
        turn = math.atan2(dy, dx) + math.pi / 2 + dice.between(-0.7, 0.7)
        half = heading(turn) * radius * dice.spread(0.1, 0.6)
        _face(canvas, dice, np.array([base - half, base + half, tip]), textured, count)


def _bad_indices(canvas: Canvas, dice: Dice) -> None:
    """Triangles between vertices of a mesh that were never neighbours."""
    centre, extent = canvas.point(dice, 0.2), canvas.size * dice.graded(0.1, 0.5)
    vertices = centre + dice.rng.uniform(-1, 1, (dice.whole(8, 40), 2)) * extent
    textured, count = dice.chance(0.6), round(dice.graded(6, 40))
    for _ in range(count):
        first, tip = vertices[dice.rng.choice(len(vertices), 2, replace=False)]
        second = first + dice.rng.normal(0, 0.22, 2) * extent
        _face(canvas, dice, np.array([first, second, tip]), textured, count)


def _face(canvas: Canvas, dice: Dice, corners: Points, textured: bool, faces: int) -> None:
    """A texture stretched toward one corner becomes streaks of the colours along its base."""
    first, second, tip = corners
    light = dice.spread(0.45, 1.6)
    canvas.polygon(corners, tuple(canvas.colour_at((first + second) / 2) * light))
    if not textured:
        return
    streaks = int(np.clip(np.linalg.norm(second - first) / 3, 2, max(6, 240 // faces)))
    cuts = first + np.sort(dice.rng.random((streaks + 1, 1)), axis=0) * (second - first)
    colours = canvas.colour_at(cuts[1:]) * light * dice.rng.uniform(0.8, 1.2, (streaks, 1))
    slivers = np.stack([cuts[:-1], cuts[1:], np.broadcast_to(tip, (streaks, 2))], axis=1)
    for sliver, colour in zip(np.rint(slivers).astype(np.int32), colours.tolist(), strict=True):
        cv2.fillConvexPoly(canvas.pixels, sliver, colour)
        cv2.polylines(canvas.mask, [sliver], True, (255,))
        cv2.fillConvexPoly(canvas.mask, sliver, (255,))


def _wireframe(canvas: Canvas, dice: Dice) -> None:
    """Only the edges are drawn, in the surface's colours or in one, over whatever is behind."""
    side = max(8, canvas.px(dice.spread(36, 190)))
    mesh = triangles(dice, canvas.size, side)
    mesh[..., 1] = _foreshortened(mesh[..., 1], canvas.height, dice.between(1, 1.8))
    region = canvas.whole() if dice.chance(0.3) else regions.scene_part(canvas, dice)
    edges = np.zeros((canvas.height, canvas.width), np.uint8)
    outlines = list(mesh[_touching(region, mesh)].astype(np.int32))
    cv2.polylines(edges, outlines, True, (255,))
    if canvas.scale > 0.6 and dice.chance(0.3):
        edges = np.asarray(cv2.dilate(edges, np.ones((2, 2), np.uint8)))
    wires = regions.narrowed(region, edges[region.window])
    rim, _ = cv2.findContours(region.mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    if region.size != (canvas.width, canvas.height):
        cv2.drawContours(wires.mask, rim, -1, (255,))
    if dice.chance(0.3):
        canvas.fill(wires, flat(dice.one_of((255, 255, 255), dice.fault_colour()), region.size))
        return
    behind = resized(shrunk(canvas.source, 8)[:1], region.size)
    cleared = dice.one_of(dice.dark_colour(25), dice.dark_colour(0), dice.any_colour())
    canvas.fill(region, behind if dice.chance(0.3) else flat(cleared, region.size))
    canvas.fill(wires, canvas.source[region.window])


def _foreshortened(y: Points, height: int, power: float) -> Points:
    """Rows of the mesh crowd together toward the top, as ground does toward the horizon."""
    return np.asarray(np.sign(y) * np.abs(y / height) ** power * height)


def _touching(region: Region, mesh: Points) -> np.typing.NDArray[np.bool_]:
    low, high = np.array([region.left, region.top]), np.add((region.left, region.top), region.size)
    return np.asarray(((mesh.max(axis=1) >= low) & (mesh.min(axis=1) <= high)).all(axis=1))
