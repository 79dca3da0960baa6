"""A soak of Neverball with staged renderer faults and one crash: is each bug one issue?"""

import os
import random
import signal
import time
from collections import defaultdict
from dataclasses import dataclass

from benchmarks.screen import on
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.kinds import CRASH
from glitchwatch.corpus.games.launch import install
from glitchwatch.corpus.games.screen import virtual_screen
from glitchwatch.corpus.games.selection import chosen_recipes
from glitchwatch.corpus.games.stepper import Control, built_injector, paced_game
from glitchwatch.corpus.recording.clips import MIN_AREA
from glitchwatch.corpus.recording.faults import CleanPair, FaultyFrame
from glitchwatch.doctor.benchmark.child import GLITCHWATCH, started
from glitchwatch.doctor.benchmark.figures import Figure
from glitchwatch.store.record import IncidentRecord

# The injector's texture faults reach only this game's text.
FAULTS = "lost_channel", "exploding_vertices", "nan_blocks", "blown_exposure"
SEEDS, MOMENTS = range(1, 30), 4
ROWS, FPS, MAZE = 360, 20, 2
EVERY_S, LASTS_S, TOLERANCE_S = 70.0, 1.5, 1.0


@dataclass(frozen=True, slots=True)
class Showing:
    bug: str
    time_s: float  # by the wall clock


def figures(bench):
    (recipe,) = chosen_recipes(["neverball"], ROWS)
    install(recipe.packages)
    scene, home, out = recipe.scenes[MAZE], bench.folder(), bench.out or bench.folder()
    for name, text in recipe.files.items():
        (home / name).parent.mkdir(exist_ok=True)
        (home / name).write_text(text)
    with built_injector() as library, virtual_screen(*recipe.size) as screen:
        faults = rehearse(recipe, scene, library)
        control = Control(library, home / "control")
        control.release(None, 0, 1 / FPS)
        flags = "--duration", f"{bench.duration_s}s", "--fps", 2 * FPS, "--out", out, "--json"
        names = "--game", "Neverball", "--build", "1.6.0"
        quiet = "SDL_AUDIODRIVER=dummy", "LP_NUM_THREADS=0", f"HOME={home}"
        game = "env", *control.variables, *quiet, *f"/usr/games/{scene.command}".split()
        command = [*GLITCHWATCH, "soak", *flags, *names, *bench.model_flags, "--", *game]
        moves = [*scene.play, *scene.setup[1:3]]  # those two give a new launch the keyboard
        with started(command, on(screen)) as soak, screen.playing(moves, random.Random(0)):
            showings = stage(control, faults, bench.duration_s)
            summary = soak.event("summary")["soak"]
            soak.wait(1)
    yield Figure("examined", 100 * summary["examined_s"] / summary["ran_s"], "%", at_least=75)
    yield from score(showings, [*map(IncidentRecord.read, out.glob("incidents/*/incident.json"))])


def rehearse(recipe, scene, library):
    """Gives each fault the first seed with which it covers 5% of the picture at every moment.

    This also fills the shader cache. Otherwise each fault's first showing would bring a real hitch.
    """
    seeds, rng = dict.fromkeys(FAULTS, SEEDS), random.Random(0)
    with paced_game(recipe, scene, library) as game:

        def act(steps):
            for step in steps:
                game.screen.act(step, lambda seconds: (game.skip(seconds), game.step()))

        act(scene.setup)
        for _ in range(MOMENTS):
            act(rng.choices([step for step in scene.play if step.startswith("hold")], k=5))
            seeds = {name: [s for s in seeds[name] if shows(game, name, s)] for name in FAULTS}
    if not all(seeds.values()):
        raise GlitchwatchError("A fault does not show in this build of Neverball, with any seed.")
    return [(name, seeds[name][0]) for name in FAULTS]


def shows(game, name, seed):
    before, attempt = game.step(), FaultyFrame(name, game.step(name, seed))
    mask = CleanPair(before, game.step()).mask(attempt)
    return mask is not None and mask.mean() >= MIN_AREA


def stage(control, faults, duration_s):
    """Paces the game. The faults take turns, and the crash comes between two, half way."""
    every_s = min(EVERY_S, duration_s / (len(faults) + 1))
    showings, start_s, crashed = [], time.monotonic(), False
    while (now_s := time.monotonic() - start_s) < duration_s:
        turn, since_s = divmod(now_s, every_s)
        is_due = turn and since_s < LASTS_S and now_s - since_s + every_s / 2 < duration_s
        fault, seed = faults[int(turn) % len(faults)] if is_due else (None, 0)
        if fault and len(showings) - crashed < turn:
            showings.append(Showing(fault, time.time()))
        is_between = every_s / 4 < since_s < every_s / 2
        if control.pid and not crashed and now_s > duration_s / 2 and is_between:
            os.kill(control.pid, signal.SIGSEGV)
            showings.append(Showing(CRASH, time.time()))
            crashed = True
        control.release(fault, seed, 1 / FPS)
        time.sleep(1 / FPS - time.monotonic() % (1 / FPS))
    return showings


def score(showings, incidents):
    """An incident that starts during a showing is that bug's, and any other is false."""
    issues_of, bugs_in, found, false = defaultdict(set), defaultdict(set), set(), 0
    for incident in incidents:
        showing = next((each for each in showings if is_of(incident, each)), None)
        false += showing is None
        if showing:
            found.add(showing)
            issues_of[showing.bug].add(incident.issue)
            bugs_in[incident.issue].add(showing.bug)
    bugs = {showing.bug for showing in showings}
    alone = [own for own in issues_of.values() if [len(bugs_in[issue]) for issue in own] == [1]]
    others = {incident.issue for incident in incidents} - bugs_in.keys()
    yield Figure("showings found", len(found), "showings", "staged", len(showings))
    yield Figure("bugs that are one issue", len(alone), "bugs", at_least=len(bugs))
    yield Figure("issues that show no bug", len(others), "issues")
    yield Figure("false incidents", false, "incidents", "all", len(incidents))


def is_of(incident, showing):
    if CRASH in (incident.kind, showing.bug):
        return incident.kind == showing.bug
    return -TOLERANCE_S <= incident.wall_time.timestamp() - showing.time_s <= LASTS_S + TOLERANCE_S
