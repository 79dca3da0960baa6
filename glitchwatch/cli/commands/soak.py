import re
from contextlib import ExitStack
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from glitchwatch.capture.hooks.hook import Hook
from glitchwatch.cli import options
from glitchwatch.cli.fail_on import FailOn, FailOnOption
from glitchwatch.cli.filing import Webhook
from glitchwatch.cli.quota import DEFAULT_QUOTA_BYTES, Quota
from glitchwatch.cli.source import DEFAULT_FPS, ChooseAgain, Fps
from glitchwatch.core.device import Device
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.system.signals import StopRequests


class By(StrEnum):
    AUTO = "auto"
    SCREEN = "screen"
    SDK = "sdk"


def _parse_share(text: str) -> float:
    """A bare 0.9 is refused, since as a percentage it would pass almost any run."""
    match = re.fullmatch(r"(\d{1,3})(\.\d+%|%?)", text.strip())
    if not match or (percent := float(match[0].rstrip("%"))) > 100:
        raise typer.BadParameter(f"{text!r} is not a percentage. Write it like 75%.")
    return percent / 100


def _parse_warm_up(text: str) -> float:
    return 0.0 if text.strip() in ("0", "0s") else options.parse_duration(text)


def _time(flag: str, text: str) -> typer.models.OptionInfo:
    parser = _parse_warm_up if flag == "--warm-up" else options.parse_duration
    return typer.Option(flag, parser=parser, metavar="TIME", help=text)  # type: ignore[no-any-return]


Command = Annotated[
    list[str] | None, typer.Argument(metavar="GAME", help="After --, the game's command line.")
]
MinExamined = Annotated[
    float,
    typer.Option(
        "--min-examined",
        parser=_parse_share,
        metavar="PERCENT",
        help="Exit 2 if less of the game's time was examined.",
    ),
]
ByOption = Annotated[
    By, typer.Option("--source", help="Capture the game's window, or take what its SDK sends.")
]
HookOption = Annotated[
    Hook | None, typer.Option("--hook", help="Take frames from inside the game.")
]
Window = Annotated[
    str | None,
    typer.Option(
        "--window", metavar="TITLE", help="Part of the title, if the window is not found."
    ),
]
Listen = Annotated[
    str | None,
    typer.Option("--listen", metavar="ADDRESS", help="For an SDK whose address is fixed."),
]
Process = Annotated[
    str | None,
    typer.Option(
        "--process", metavar="NAME", help="The game's own program, if GAME is a launcher."
    ),
]
Driver = Annotated[
    str | None,
    typer.Option("--driver", metavar="COMMAND", help="A bot that plays, started with each launch."),
]
HangAfter = Annotated[float, _time("--hang-after", "Restart a game that stands still this long.")]
StartWithin = Annotated[float, _time("--start-within", "How long it may take to start.")]
WarmUp = Annotated[float, _time("--warm-up", "Stops in a launch's first seconds are loading.")]
Junit = Annotated[
    Path | None,
    typer.Option("--junit", metavar="FILE", show_default="OUT/junit.xml", help="The JUnit XML."),
]
Report = Annotated[
    Path | None,
    typer.Option(
        "--report", metavar="PATH", show_default="OUT/report", help="A folder or .zip for the HTML."
    ),
]


def soak(
    command: Command = None,
    duration: options.Duration = None,
    fail_on: FailOnOption = FailOn.LOW,
    min_examined: MinExamined = "75%",  # type: ignore[assignment]
    by: ByOption = By.AUTO,
    hook: HookOption = None,
    window: Window = None,
    choose_again: ChooseAgain = False,
    listen: Listen = None,
    fps: Fps = DEFAULT_FPS,
    process: Process = None,
    driver: Driver = None,
    logs: options.Logs = None,
    inputs: options.Inputs = False,
    inputs_of: options.InputsOf = None,
    hang_after: HangAfter = "60s",  # type: ignore[assignment]
    start_within: StartWithin = "3m",  # type: ignore[assignment]
    warm_up: WarmUp = "10s",  # type: ignore[assignment]
    out: options.Out = options.DEFAULT_OUT,
    junit: Junit = None,
    report: Report = None,
    quota: Quota = DEFAULT_QUOTA_BYTES,
    webhook: Webhook = None,
    baseline: options.BaselineOption = None,
    save_baseline: options.SaveBaseline = None,
    profile: options.ProfileOption = None,
    model: options.Model = "default",
    device: options.DeviceOption = Device.AUTO,
    game: options.Game = None,
    build: options.Build = None,
    json: options.Json = False,
) -> None:
    """Launch a game, watch it unattended, and restart it after a crash or hang."""
    if not command:
        raise GlitchwatchError("soak needs the game: glitchwatch soak --duration 8h -- GAME")
    _check(by, hook, {"--window": window, "--process": process, "--driver": driver})
    with StopRequests() as stop, ExitStack() as stack:
        from glitchwatch.daemon.listener import ANY_FREE_PORT
        from glitchwatch.daemon.server import Settings
        from glitchwatch.live.inputs.game_focus import choose_game, of_program, started_by_us
        from glitchwatch.live.run import LiveRun
        from glitchwatch.soak.plan import Limits, Plan
        from glitchwatch.soak.results import Results
        from glitchwatch.soak.run import checked, run_soak, starting, with_screen_shared
        from glitchwatch.soak.supervisor import Supervisor
        from glitchwatch.soak.verdict import Criteria
        from glitchwatch.store.folders import Store

        plan = Plan(
            command=tuple(command),
            limits=Limits(hang_after, start_within, warm_up),
            by_screen=by is not By.SDK,
            by_sdk=by is not By.SCREEN,
            window=window,
            fps=fps,
            process=process,
            driver=driver,
            log_files=tuple(logs or ()),
            game=game,
            build=build,
        )
        results = Results(Store(out, quota), junit or out / "junit.xml", report or out / "report")
        with starting(results):
            plan = with_screen_shared(checked(plan, hook), choose_again, stop)
            if plan.sharing:
                stack.callback(plan.sharing.close)
            supervisor = Supervisor(plan)
            address = listen or ANY_FREE_PORT
            settings = Settings(address, game, build, make_stream=supervisor.make_stream)
            is_game = of_program(process) if process else started_by_us
            live = LiveRun(
                "soak",
                settings,
                out,
                model,
                device,
                json,
                profile,
                quota_bytes=quota,
                webhook=webhook,
                baseline=baseline or (),
                save_baseline=save_baseline,
                logs=plan.log_files,
                inputs_of=choose_game(inputs, inputs_of, is_game),
            )
        criteria = Criteria(fail_on.criterion, min_examined, duration)
        raise typer.Exit(run_soak(live, supervisor, results, criteria, stop, json))


def _check(by: By, hook: Hook | None, texts: dict[str, str | None]) -> None:
    for flag, text in texts.items():
        if text is not None and not text.strip():
            raise GlitchwatchError(f"{flag} is empty. Give it a value, or leave it out.")
    if hook and by is not By.AUTO:
        raise GlitchwatchError("--hook cannot go with --source. Give one.")
    if texts["--window"] and (hook or by is By.SDK):
        raise GlitchwatchError("--window is for the screen: leave out --hook and --source sdk.")
