"""A model and a corpus so simple that every figure can be worked out by hand."""

import numpy as np
import onnx

from glitchwatch.corpus.manifest import Corpus, Fault, Game, Still, save_corpus, write_picture
from glitchwatch.detectors.still.model_file import ModelInfo
from glitchwatch.detectors.still.residual2.pooling import HEIGHT, WIDTH
from glitchwatch.train.export import save_model

_GRAPH = f"""
<ir_version: 10, opset_import: ["" : 18]>
toy (uint8[N, 6, 180, 320] detail, uint8[N, 24, 90, 160] texture)
    => (float[N] score, float[N, 2] specialists, float[N, 2, {HEIGHT}, {WIDTH}] heat)
    <int64[1] zero = {{0}}, int64[1] one = {{1}}, int64[1] two = {{2}}, int64[2] grid = {{2, 3}},
     float full = {{255}}>
{{
    colours = Slice(detail, zero, two, one)
    levels = Cast<to = 1>(colours)
    heat = Div(levels, full)
    specialists = ReduceMax<keepdims = 0>(heat, grid)
    score = ReduceMax<keepdims = 0>(specialists, one)
}}
"""
PATCH = np.s_[18:54, 16:64]


def toy_model(path, threshold, games=()):
    """Scores the brightest red as `missing_texture`, and the brightest green as `black_region`."""
    info = ModelInfo(
        name="toy",
        version="1",
        front_end="residual-2",
        kinds=("missing_texture", "black_region"),
        threshold=threshold,
        games=games,
    )
    save_model(onnx.parser.parse_model(_GRAPH), info, path)
    return path


def picture(red=0, green=0, seed=0, patch=PATCH):
    """Blue noise, which the toy model cannot see, with a patch that it can."""
    pixels = np.zeros((90, 160, 3), np.uint8)
    pixels[..., 2] = np.random.default_rng(seed).integers(0, 256, (90, 160))
    pixels[patch][..., :2] = red, green
    return pixels


def toy_corpus(root):
    """At a threshold of 0.5, 1 of alpha's 4 stills is flagged, 2 of beta's, and 0 of gamma's."""
    reds = {"alpha": [0, 10, 100, 200], "beta": [0, 0, 150, 250], "gamma": [0, 0, 0, 0]}
    games = [
        Game(
            name,
            "validation" if name == "gamma" else "test",
            tuple(
                Still(write_picture(root / name / f"{i}.png", picture(red, seed=i)), "s", i)
                for i, red in enumerate(levels)
            ),
            _faults(root / name) if name == "alpha" else (),
        )
        for name, levels in reds.items()
    ]
    corpus = Corpus(root, tuple(games))
    save_corpus(corpus)
    return corpus


def _faults(folder):
    twin = write_picture(folder / "twin.png", picture())
    mask = np.zeros((90, 160), bool)
    mask[PATCH] = True
    mask_file = write_picture(folder / "mask.png", mask)
    elsewhere = np.s_[60:80, 120:150]
    cases = [
        ("missing_texture", "missing_texture", 0.12, picture(red=255)),  # all right
        ("missing_texture", "missing_texture", 0.12, picture(green=255)),  # the wrong kind
        ("black_texture", "black_region", 0.05, picture(green=255, patch=elsewhere)),  # wrong box
        ("black_texture", "black_region", 0.12, picture(green=50)),  # missed
        ("wireframe", "broken_geometry", 0.049, picture()),  # missed, but too small to count
    ]
    return tuple(
        Fault(write_picture(folder / f"fault{i}.png", pixels), twin, mask_file, name, kind, area)
        for i, (name, kind, area, pixels) in enumerate(cases)
    )
