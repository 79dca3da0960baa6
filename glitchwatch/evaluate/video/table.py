"""The figures as text."""

import itertools
from collections.abc import Callable, Iterator, Sequence

from glitchwatch.core.kinds import BLACK_SCREEN, FREEZE
from glitchwatch.evaluate.output import aligned
from glitchwatch.evaluate.video import figures
from glitchwatch.evaluate.video.ffmpeg_filters import FFMPEG_FILTERS
from glitchwatch.evaluate.video.figures import Figures
from glitchwatch.evaluate.video.segment import PLAIN, PROFILED, Segment

_Row = Sequence[str]
_TITLES = {
    PLAIN: "no profile",
    PROFILED: "with profile",
    figures.ONE_SECOND: "one-second faults and painted glitches",
    figures.SINGLE_FRAME: "single frames, 5% of the picture or more",
    figures.LONG: "glitches that last 10 s or more",
    figures.HELD_OUT: "one-second faults of kinds kept out of training",
    figures.FLICKERING_FAULT: "faults that come and go for a second",
    figures.SMALL_SINGLE_FRAME: "single frames, under 5%",
    figures.OTHER_LENGTHS: "glitches of other lengths",
}


def table(segments: Sequence[Segment], all_figures: Figures) -> str:
    ours = [judge for judge in (PLAIN, PROFILED) if judge in all_figures["judges"]]
    blocks = [
        _heading(segments),
        _footage(all_figures),
        _false(all_figures, ours),
        _found(all_figures, ours, "rows", "Found"),
        *(_timing(all_figures["judges"][judge], judge) for judge in ours),
        _ffmpeg(all_figures, ours),
        _found(all_figures, ours, "per_kind", "Found, by kind"),
        _found_by_game(all_figures, ours),
    ]
    return "\n\n".join(filter(None, map(aligned, blocks))) + "\n"


def _heading(segments: Sequence[Segment]) -> Iterator[_Row]:
    setting = segments[0].setting
    yield [f"Model {setting.model} ({setting.model_sha256[:8]}). Intervals are 95%."]
    sizes = dict.fromkeys(
        "{}x{}".format(*s.size) + ("" if s.labelled else f" at {s.frames / s.duration_s:.0f} fps")
        for s in segments
        if s.duration_s
    )
    yield [f"Footage of {', '.join(sizes)}."]
    if (versions := len({segment.setting.code_sha256 for segment in segments})) > 1:
        yield [f"These figures mix {versions} versions of the detectors' code."]


def _footage(all_figures: Figures) -> Iterator[_Row]:
    yield "Footage", "minutes", "moving", "setup", "paused", "core-s a second"
    for sort in ("clean", "labelled"):
        games = [(f"  {game}", each[sort]) for game, each in all_figures["per_game"].items()]
        for name, footage in [(sort, all_figures[sort]), *games]:
            if seconds := footage["duration_s"]:
                shares = footage["loading_s"] / seconds, footage["paused_s"] / seconds
                cells = (f"{share:.2f}" for share in (footage["moving_share"], *shares))
                yield name, f"{seconds / 60:.1f}", *cells, f"{footage['cpu_s'] / seconds:.2f}"


def _false(all_figures: Figures, ours: Sequence[str]) -> Iterator[_Row]:
    judges = [all_figures["judges"][judge] for judge in ours]
    yield "False incidents per hour", *(_TITLES[judge] for judge in ours)
    if all_figures["clean"]["stretches"]:
        yield "clean footage", *(_hourly(judge["false_per_hour"]) for judge in judges)
        for game, each in all_figures["per_game"].items():
            if each["clean"]["stretches"]:
                yield f"  {game}", *_cells(each, ours, lambda j: _hourly(j["false_per_hour"]))
        counts = [judge["false_per_hour"]["per_kind"] for judge in judges]
        for kind in dict.fromkeys(itertools.chain(*counts)):
            yield f"  count of {kind}", *(str(each.get(kind, 0)) for each in counts)
    if all_figures["clean"]["paused_s"]:
        yield "pauses called freezes", *(_rate(j["pauses_called_freezes"]) for j in judges)
    if all_figures["labelled"]["stretches"]:
        yield "labelled footage", *(_hourly(j["false_per_hour_in_labelled"]) for j in judges)


def _found(all_figures: Figures, ours: Sequence[str], key: str, title: str) -> Iterator[_Row]:
    groups = [all_figures["judges"][judge][key] for judge in ours]
    if groups[0]:
        yield title, *(_TITLES[judge] for judge in ours)
    for name in _in_order(groups[0]):
        yield _TITLES.get(name, name), *(_share_found(group, name) for group in groups)


def _found_by_game(all_figures: Figures, ours: Sequence[str]) -> Iterator[_Row]:
    if all_figures["judges"][PLAIN]["rows"]:
        yield "Found, by game", *(_TITLES[judge] for judge in ours)
    for game, each in all_figures["per_game"].items():
        groups = [each["judges"].get(judge, {}).get("rows", {}) for judge in ours]
        for name in _in_order(groups[0]):
            yield f"{game}: {name}", *(_share_found(group, name) for group in groups)


def _timing(judge: Figures, name: str) -> Iterator[_Row]:
    rows = [(_TITLES.get(row, row), judge["rows"][row]) for row in _in_order(judge["rows"])]
    if rows:
        title = f"Seconds, median / worst ({_TITLES[name]})"
        yield title, "start error", "end error", "delay", "shown within 1 s"
        rows.append(("all but freeze, hitch and black_screen", judge["prompt_kinds"]))
    for title, group in rows:
        spreads = (group[key] for key in ("start_error_s", "end_error_s", "delay_s"))
        cells = ("{median:.2f} / {worst:.2f}".format(**each) if each else "-" for each in spreads)
        yield title, *cells, _rate(group["shown_within_1_s"])


def _ffmpeg(all_figures: Figures, ours: Sequence[str]) -> Iterator[_Row]:
    yield "Beside FFmpeg", "found", "false in clean footage", "pauses called freezes"
    for kind, filter_name in ((BLACK_SCREEN, "blackdetect"), (FREEZE, "freezedetect")):
        names = {judge: f"our {kind}, {_TITLES[judge]}" for judge in ours}
        names |= {
            variant.name: variant.name
            for variant in FFMPEG_FILTERS
            if variant.filter == filter_name
        }
        for name, title in names.items():
            judge = all_figures["judges"][name]
            count, hours = (judge["false_per_hour"][key] for key in ("per_kind", "hours"))
            false = (
                f"{count.get(kind, 0) / hours:.1f} an hour ({count.get(kind, 0)})" if hours else "-"
            )
            pauses = _rate(judge["pauses_called_freezes"]) if kind == FREEZE else ""
            yield title, _share_found(judge["rows"], kind), false, pauses


def _in_order(groups: Figures) -> list[str]:
    return [name for name in dict.fromkeys((*figures.ROWS, *groups)) if name in groups]


def _cells(game: Figures, ours: Sequence[str], cell: Callable[[Figures], str]) -> list[str]:
    return [cell(game["judges"][judge]) if judge in game["judges"] else "-" for judge in ours]


def _share_found(groups: Figures, name: str) -> str:
    return _rate(groups[name]["found"]) if name in groups else "-"


def _rate(rate: Figures) -> str:
    form = "{value:.2f} [{low:.2f}, {high:.2f}] ({count}/{total})"
    return form.format(**rate) if rate["total"] else "-"


def _hourly(rate: Figures) -> str:
    form = "{value:.1f} [{low:.1f}, {high:.1f}] ({count} in {hours:.2f} h)"
    return form.format(**rate) if rate["hours"] else "-"
