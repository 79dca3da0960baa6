"""Counts of what a corpus holds."""

import json
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from glitchwatch.core.text import printable
from glitchwatch.corpus.manifest import SPLITS, Corpus, Game, load_corpus
from glitchwatch.corpus.sheets import write_sheets


def show_corpus(folder: Path, sheets: Path | None, as_json: bool) -> None:
    corpus = load_corpus(folder)
    for line in map(json.dumps, map(_counts, corpus.games)) if as_json else _table(corpus):
        print(line)
    for sheet in write_sheets(corpus, sheets) if sheets else ():
        print(f"Wrote {printable(str(sheet))}", file=sys.stderr)


def _counts(game: Game) -> dict[str, object]:
    return {
        "game": game.name,
        "split": game.split,
        "scenes": len({still.scene for still in game.stills}),
        "stills": len(game.stills),
        "faults": dict(sorted(Counter(fault.name for fault in game.faults).items())),
        "held_out": dict(sorted(Counter(fault.name for fault in game.held_out).items())),
    }


def _table(corpus: Corpus) -> list[str]:
    rows = [("game", "split", "stills", "faults")]
    for split in SPLITS:
        games = corpus.split(split)
        rows += [_row(printable(game.name), split, [game]) for game in games]
    rows += [_row(f"all {len(corpus.split(s))}", s, corpus.split(s)) for s in SPLITS]
    width = max(len(row[0]) for row in rows)
    lines = [f"{a:<{width}}  {b:<10}  {c:>6}  {d:>6}" for a, b, c, d in rows]
    lines.insert(-len(SPLITS), "")
    counts = Counter(path.parent.name for path in corpus.pictures)
    lines += ["", f"Extra pictures, for training: {len(corpus.pictures)}"]
    lines += [
        printable(f"{counts[c.source]:>6}  {c.source}: {c.credit} ({c.licence})")
        for c in corpus.credits
    ]
    return lines


def _row(title: str, split: str, games: Sequence[Game]) -> tuple[str, str, str, str]:
    stills = sum(len(game.stills) for game in games)
    return title, split, str(stills), str(sum(len(game.faults) for game in games))
