"""The paper preset against the statements of the paper's section 2."""

import cv2
import numpy as np

from glitchwatch.glitchify import paint
from glitchwatch.glitchify.canvas import Canvas
from glitchwatch.glitchify.painters import lines


def paper(picture, kind, seed, **options):
    return paint(picture, kind, seed, preset="paper", **options)


def noise(height, width):
    return np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)


def test_parallel_lines_keep_to_the_ranges(monkeypatch):
    picture, drawn, draw = noise(1080, 1920), [], Canvas.line

    def record(canvas, *line):
        drawn.append(line)
        draw(canvas, *line)

    monkeypatch.setattr(Canvas, "line", record)
    for seed, severity, count in [(0, 0, 60), (1, 0.5, 80), (2, 1, 100)]:
        drawn.clear()
        paper(picture, "parallel_lines", seed, severity=severity)
        starts, ends, colours, widths = map(np.array, zip(*drawn, strict=True))
        dx, dy = np.abs(ends - starts).T
        angles = np.degrees(np.arctan2(dy, dx))
        x, y = starts.astype(int).T
        assert len(drawn) == count
        assert np.ptp(angles) < 1e-6 and 10 <= angles[0] <= 35
        assert ((x >= 576) & (x <= 1152) & (y >= 216) & (y <= 864)).all()
        assert np.array_equal(colours, picture[y, x])
        assert set(widths) == {1, 2, 3}


def test_a_line_is_as_thick_as_asked():
    picture = noise(100, 100)
    for thickness in (1, 2, 3):
        canvas = Canvas(picture, None, picture)
        canvas.line(np.array([0.0, 20]), np.array([99.0, 50]), (0, 0, 0), thickness)
        assert np.median(np.count_nonzero(canvas.mask, axis=0)) == thickness


def test_dotted_lines_come_in_both_forms_and_one_colour(monkeypatch):
    picture, starts, origins, dots_along = (
        np.zeros((180, 320, 3), np.uint8),
        [],
        set(),
        lines._dots_along,
    )

    def record(start, *rest):
        starts.append(tuple(start / (320, 180)))
        return dots_along(start, *rest)

    monkeypatch.setattr(lines, "_dots_along", record)
    for seed in range(10):
        starts.clear()
        painted = paper(picture, "dotted_lines", seed, severity=1)
        assert len(np.unique(painted.pixels[painted.mask], axis=0)) == 1
        assert 0.1 <= np.min(starts) <= np.max(starts) <= 0.9
        origins.add(len(set(starts)))
    assert origins == {1, 50}


def test_shapes_start_in_the_dark_and_the_anchor_holds_them():
    picture = np.full((360, 640, 3), 200, np.uint8)
    picture[200:, 400:] = 60
    for seed in range(5):
        painted = paper(picture, "shapes", seed, severity=1)
        crowding = cv2.blur(painted.mask.astype(np.float32), (41, 41))
        assert crowding[180:, 380:].max() == crowding.max()
        assert painted.pixels[painted.mask].max() <= 30
        held = paper(picture[::-1], "shapes", seed, severity=1, anchor=picture)
        assert np.array_equal(held.mask, painted.mask)


def test_discoloration_sets_one_channel_past_a_threshold():
    picture = noise(120, 160)
    for seed in range(6):
        painted = paper(picture, "discoloration", seed)
        (channel,) = np.flatnonzero((painted.pixels != picture).any(axis=(0, 1)))
        inside, outside = picture[painted.mask, channel], picture[~painted.mask, channel]
        assert inside.min() > outside.max() or inside.max() < outside.min()
        assert len(set(painted.pixels[painted.mask, channel])) == 1


def test_each_triangle_has_the_average_of_its_pixels():
    picture = noise(270, 480)
    cell = paper(picture, "triangulation", 0, severity=1).pixels[16:32, 32:48]
    colours = np.unique(cell.reshape(-1, 3), axis=0)
    assert len(colours) == 2
    for colour in colours:
        inside = (cell == colour).all(axis=2)
        assert np.abs(picture[16:32, 32:48][inside].mean(axis=0) - colour).max() <= 0.5


def test_stuttering_only_moves_rows_and_columns_a_short_way():
    y, x = np.indices((200, 250))
    picture = np.dstack([y, x, x]).astype(np.uint8)
    for severity in (0, 0.5, 1):
        pixels = paper(picture, "stuttering", 0, severity=severity).pixels.astype(int)
        for order in (pixels[:, 0, 0], pixels[0, :, 1]):
            assert sorted(order) == list(range(len(order)))
            assert 0 < np.abs(order - np.arange(len(order))).max() <= 4
