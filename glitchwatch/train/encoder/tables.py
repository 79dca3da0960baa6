"""Formats the results for a terminal."""

from typing import Any

from glitchwatch.evaluate.output import aligned

_STAGES = {"frozen": "frozen", "fine_tuned": "fine-tuned"}


def invariance_table(results: dict[str, Any]) -> str:
    rows = [["", "adversary", "linear", "MLP", "MLP in seen scenes", "retrieval in game", "rank"]]
    for stage, label in _STAGES.items():
        for layer, figures in results[stage].items():
            rates = [figures.get(name) for name in ("adversary", "linear_probe", "mlp_probe")]
            rates += [figures["seen_scenes"]["mlp_probe"], figures["retrieval_in_game"]]
            rank = str(figures["effective_rank"])
            rows.append([f"{label} {layer}", *map(_formatted, rates), rank])
    held = results["frozen"]["features"]["retrieval"]["total"]
    games = len(results["settings"]["games"])
    closing = (
        f"On {held} held-back frames of {games} games. Guessing the game gives {1 / games:.3f}."
    )
    return f"{aligned(rows)}\n{closing}"


def _formatted(figure: dict[str, float] | None) -> str:
    return f"{figure['value']:.3f}" if figure else "-"
