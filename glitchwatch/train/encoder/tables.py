"""Formats the results for a terminal."""

from typing import Any

from glitchwatch.evaluate.output import aligned

_INVARIANCE = ("adversary", "linear_probe", "mlp_probe", "retrieval_in_game")
_STAGES = ("frozen", "fine_tuned", "settled")


def invariance_table(results: dict[str, Any]) -> str:
    rows = [["", "adversary", "linear", "MLP", "retrieval in game", "rank"]]
    for stage in _STAGES:
        for layer, figures in results[stage].items():
            rates = [_formatted(figures.get(name), interval=False) for name in _INVARIANCE]
            rows.append([f"{stage} {layer}", *rates, str(figures["effective_rank"])])
    held = results["frozen"]["features"]["retrieval"]["total"]
    games = len(results["settings"]["games"])
    closing = (
        f"On {held} held-back frames of {games} games. Guessing the game gives {1 / games:.3f}."
    )
    return f"{aligned(rows)}\n{closing}"


def comparison_table(results: dict[str, Any]) -> str:
    tables = []
    for split in ("validation", "test"):
        rows = [[f"{split} games", "AUC", "gain over plain", "recall at 5% false"]]
        for name, figures in results.get(split, {}).items():
            columns = figures["all"]["auc"], figures["auc_gain"], figures["all"]["recall"]
            rows.append([name, *(_formatted(figure, interval=True) for figure in columns)])
        if split in results:
            tables.append(aligned(rows))
    return "\n\n".join([*tables, f"The validation games choose: {results['winner']}."])


def _formatted(figure: dict[str, float] | None, *, interval: bool) -> str:
    if figure is None:
        return "-"
    reach = f" [{figure['low']:.2f}, {figure['high']:.2f}]" if interval else ""
    return f"{figure['value']:.3f}{reach}"
