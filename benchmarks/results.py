"""Rewrites the marked sections of docs/results.md from result files. The rest stays as it is."""

import argparse
import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

Fields = dict[str, Any]
Row = Sequence[str]

PAGE = Path(__file__).parents[1] / "docs" / "results.md"
FORMAT = 1
FALSE_PER_HOUR, FALSE_PER_HOUR_IN_WORST_GAME = 3, 10
VIDEO_ROWS = {  # the title, and the least share that should be found
    "one_second": ("one second", 0.90),
    "single_frame": ("one frame, 5% of the picture or more", 0.85),
    "lasting": ("10 s or more", 0.80),
    "held_out": ("held-out faults", 0.70),
    "flickering_fault": ("faults that come and go", None),
    "flicker": ("`flicker`", 0.85),
    "flash": ("`flash`", 0.90),
    "small_single_frame": ("one frame, smaller", None),
    "other_lengths": ("other lengths", None),
}


def stills_section(text: str) -> str:
    """From the evaluation.json of `glitchwatch evaluate`."""
    result = _checked(json.loads(text))
    settings = result["settings"]
    splits = " and ".join(settings.pop("splits"))
    flags = [f"--{k.replace('_', '-')} {v}" for k, v in settings.items() if v is not None]
    caption = f"Measured on the {splits} split, with `{' '.join(flags)}`."
    return "\n\n".join([caption, *map(_stills_of_model, result["models"])])


def _stills_of_model(model: Fields) -> str:
    corpus = model["figures"]["corpus"]["unseen"]
    rows = [*_corpus_rows(corpus), *_folder_rows(model["figures"]["folders"])]
    parts = [
        f"Model `{model['label']}` ({model['sha256'][:8]}), on games that it never saw: "
        f"{', '.join(corpus['per_game'])}.",
        _table(("measure", "share", "target"), rows),
    ]
    for sort, key in ("painted kind", "per_kind"), ("renderer fault", "per_fault"):
        recalls = {name: group["recall"] for name, group in corpus[key].items()}
        counts = [f"`{name}` {rate['count']}/{rate['total']}" for name, rate in recalls.items()]
        if counts:
            parts.append(f"Found, by {sort}: {', '.join(counts)}.")
    return "\n\n".join(parts)


def _corpus_rows(corpus: Fields) -> Iterator[Row]:
    yield _share_row("clean frames flagged", corpus["clean_flagged"], at_most=0.02)
    if worst := corpus["worst_game"]:
        flagged = corpus["per_game"][worst]["painted"]["false_positive_rate"]
        yield _share_row(f"the same in the worst game, {worst}", flagged, at_most=0.10)
    yield _share_row("renderer faults found", corpus["faults"]["recall"], 0.65)
    ten, nine = corpus["paper_kinds"], corpus["paper_kinds_without_tearing"]
    yield _share_row("the paper's ten kinds, balanced accuracy", ten["balanced_accuracy"], 0.88)
    yield _share_row("the same without tearing", nine["balanced_accuracy"], 0.92)
    yield _share_row("the right kind, among those found", ten["right_kind"], 0.85)


def _folder_rows(folders: Fields) -> Iterator[Row]:
    for name, folder in folders.items():
        target = {"at_least": 0.45} if folder["glitched"] else {"at_most": 0.02}
        yield _share_row(f"`{name}` flagged, all games", folder["flagged"])
        yield _share_row(f"`{name}` flagged, unseen games", folder["flagged_unseen"], **target)


def video_section(text: str) -> str:
    """From the figures.json of `glitchwatch evaluate --video`."""
    result = _checked(json.loads(text))
    figures = result["figures"]
    judged = figures["judges"]["no_profile"]
    false = [_false_row("all", figures, FALSE_PER_HOUR)] + [
        _false_row(name, game, FALSE_PER_HOUR_IN_WORST_GAME)
        for name, game in figures["per_game"].items()
    ]
    others = {name: (f"`{name}`", None) for name in judged["rows"] if name not in VIDEO_ROWS}
    found = [
        _share_row(title, judged["rows"][name]["found"], target)
        for name, (title, target) in (VIDEO_ROWS | others).items()
        if name in judged["rows"]
    ]
    staged = (
        f"The {figures['labelled']['duration_s'] / 60:.1f} minutes of staged play also gave "
        f"{judged['false_per_hour_in_labelled']['count']} incidents that fit no label."
    )
    if delay := judged["prompt_kinds"]["delay_s"]:
        staged += (
            " Freezes, hitches and black screens aside, the median delay was "
            f"{delay['median']:.1f} s, and the worst {delay['worst']:.1f} s."
        )
    parts = (
        f"Model `{result['model']}` ({result['sha256'][:8]}), with no profile.",
        _table(("clean play", "minutes", "false incidents", "an hour", "target"), false),
        _table(("glitch", "found", "target"), found),
        staged,
    )
    return "\n\n".join(parts)


def _false_row(name: str, figures: Fields, target: int) -> Row:
    rate = figures["judges"]["no_profile"]["false_per_hour"]
    goal = "" if rate["value"] is None else _target(str(target), rate["value"] <= target)
    return name, f"{rate['hours'] * 60:.1f}", str(rate["count"]), _interval(rate, ".0f"), goal


def benchmarks_section(text: str) -> str:
    """From the lines that `python -m benchmarks --save` writes: the machine, then the figures."""
    machine, *figures = map(json.loads, text.splitlines())
    if machine["short"]:
        raise ValueError("a --short run only shows that the rows work")
    caption = f"Measured on {machine['system']}, with {machine['cores']} cores"
    if machine["load"] is not None:
        caption += f" and a load of {machine['load']} at the start"
    heads = "row", "measure", "result", "beside it", "target"
    return f"{caption}.\n\n{_table(heads, map(_benchmark_row, figures))}"


def _benchmark_row(figure: Fields) -> Row:
    row = f"`{figure['row']}`"
    if "error" in figure:
        return row, "", "not measured", "", ""
    beside = goal = ""
    if figure["baseline_value"] is not None:
        beside = f"{figure['baseline']}: {_number(figure['baseline_value'])}"
    if figure["at_most"] is not None:
        goal = _target(f"at most {_number(figure['at_most'])}", figure["met"])
    elif figure["at_least"] is not None:
        goal = _target(f"at least {_number(figure['at_least'])}", figure["met"])
    return row, figure["measure"], f"{_number(figure['value'])} {figure['unit']}", beside, goal


def _checked(result: Fields) -> Fields:
    if result["format"] != FORMAT:
        raise ValueError(f"it has format {result['format']}, not {FORMAT}")
    return result


def _number(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _interval(figure: Fields, style: str) -> str:
    if figure["value"] is None:
        return "not measured"
    return f"{figure['value']:{style}} [{figure['low']:{style}}, {figure['high']:{style}}]"


def _share_row(
    title: str, figure: Fields, at_least: float | None = None, at_most: float | None = None
) -> Row:
    counts = f" ({figure['count']}/{figure['total']})" if figure.get("total") else ""
    value, bound, goal = figure["value"], at_least or at_most, ""
    if bound and value is not None:
        goal = _target(f"{bound:.2f}", value >= bound if at_least else value <= bound)
    return title, _interval(figure, ".2f") + counts, goal


def _target(target: str, is_met: bool) -> str:
    return target if is_met else f"{target}, **missed**"


def _table(heads: Row, rows: Iterable[Row]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (heads, ["---"] * len(heads), *rows))


SECTIONS: dict[str, Callable[[str], str]] = {
    "stills": stills_section,
    "video": video_section,
    "benchmarks": benchmarks_section,
}


def with_section(page: str, name: str, text: str) -> str:
    begin, end = f"<!-- begin {name} -->", f"<!-- end {name} -->"
    if not (old := re.search(f"{begin}.*?{end}", page, re.DOTALL)):
        raise ValueError(f"the page has no {begin} and {end}")
    return f"{page[: old.start()]}{begin}\n\n{text}\n\n{end}{page[old.end() :]}"


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.results", description=__doc__)
    for name, section in SECTIONS.items():
        parser.add_argument(f"--{name}", type=Path, metavar="FILE", help=section.__doc__)
    parser.add_argument("--page", type=Path, default=PAGE, help="another page to rewrite")
    arguments = parser.parse_args(argv)
    files = {name: file for name in SECTIONS if (file := getattr(arguments, name))}
    if not files:
        parser.error("give at least one result file")
    page = arguments.page.read_text(encoding="utf-8")
    for name, file in files.items():
        try:
            page = with_section(page, name, SECTIONS[name](file.read_text(encoding="utf-8")))
        except KeyError as error:
            parser.error(f"--{name} {file}: it has no {error}")
        except (OSError, ValueError) as error:
            parser.error(f"--{name} {file}: {error}")
    arguments.page.write_text(page, encoding="utf-8", newline="\n")
    print(f"Rewrote {', '.join(files)} in {arguments.page}.", file=sys.stderr)


if __name__ == "__main__":
    main()
