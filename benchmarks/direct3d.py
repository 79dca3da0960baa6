"""What `glitchwatch_d3d_capture` costs a 1080p game, beside the game alone, under Wine.

Mesa draws and copies on the CPU here, so a frame's time holds work that a GPU would do. The frames
go through the socket to another process, which takes them in but examines none.
"""

from benchmarks.send import NO_DAEMON_TARGET_MS
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.corpus.games.screen import virtual_screen
from glitchwatch.doctor.benchmark.child import RECEIVER, started
from glitchwatch.doctor.benchmark.figures import Figure
from tests.daemon.rig import until
from tests.hooks.engine_contract import dead_address
from tests.platforms import direct3d_rig as rig

SIZE = 1920, 1080
PAUSE_MS = 33  # after each frame, as in a game that waits for the screen
WARM_UP = 8  # twice round the ring


def figures(bench):
    folder, frames = bench.folder(), 5 if bench.short else 120
    program = rig.build_game(folder / "game.exe", rig.GCC, "-O2")
    with (
        virtual_screen(*SIZE) as screen,
        rig.wine(folder, screen.display) as wine,
        started(RECEIVER) as receiver,
        dead_address() as nowhere,
    ):
        address = receiver.event("listening")["address"]
        for version in 11, 12:
            with rig.started(program, version, wine, nowhere) as game:
                game.do("chain", *SIZE, rig.BGRA, 1)
                idle_ms, _ = means_ms(game, frames)
            with rig.started(program, version, wine, address) as game:
                game.do("chain", *SIZE, rig.BGRA, 1)
                until(lambda: game.do("connected"))
                game.do("captures", 0)
                _, alone_ms = means_ms(game, frames)
                game.do("captures", 1)
                call_ms, frame_ms = means_ms(game, frames)
                if game.do("dropped") > (WARM_UP + frames) / 2:
                    raise GlitchwatchError("Most frames were dropped. Is the machine busy?")
            name = f"Direct3D {version}"
            yield Figure(f"{name}: a frame, sent", frame_ms, "ms", "the game alone", alone_ms)
            yield Figure(f"{name}: the call", call_ms, "ms")
            yield Figure(f"{name}: the call, no daemon", idle_ms, "ms", at_most=NO_DAEMON_TARGET_MS)


def means_ms(game, frames):
    """The wall time of the call, and of a frame without its pause."""
    game.do("draw", WARM_UP, PAUSE_MS)
    game.do("draw", frames, PAUSE_MS)
    return game.do("capture_ms") / frames, game.do("frame_ms") / frames
