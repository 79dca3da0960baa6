"""Builds a small corpus from a few real frames."""

import numpy as np

from glitchwatch.corpus.manifest import (
    Corpus,
    Fault,
    Game,
    Still,
    load_corpus,
    save_corpus,
    write_picture,
)


def small_corpus(folder, frames, splits, stills=4):
    """One game for each name in `splits` (name -> split), with stills and one magenta fault."""
    games = []
    for number, (name, split) in enumerate(splits.items()):
        home = folder / "games" / name
        shots = [
            np.roll(frames[(number + i) % len(frames)], 37 * number + 11 * i, axis=1)
            for i in range(stills)
        ]
        taken = tuple(
            Still(write_picture(home / f"s0-{i:03}.png", shot), "s0", float(i))
            for i, shot in enumerate(shots)
        )
        height, width = shots[0].shape[:2]
        mask = np.zeros((height, width), bool)
        mask[height // 4 : height // 2, width // 4 : width * 3 // 4] = True
        faulty = np.where(mask[..., None], np.uint8([255, 0, 255]), shots[0])
        fault = Fault(
            write_picture(home / "fault.png", faulty),
            taken[0].path,
            write_picture(home / "mask.png", mask),
            "missing_texture",
            "missing_texture",
            float(mask.mean()),
        )
        games.append(Game(name, split, taken, (fault,)))
    save_corpus(Corpus(folder, tuple(games)))
    return load_corpus(folder)
