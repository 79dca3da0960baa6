"""glitchwatch_d3d.h on real swap chains, under Wine, against the real daemon."""

import inspect
import subprocess
from contextlib import contextmanager
from itertools import pairwise

import numpy as np
import pytest

from glitchwatch.sdk.protocol import Goodbye, Heartbeat, PixelFormat, SourceStatus
from tests import conftest
from tests.daemon.rig import DEADLINE_S, until
from tests.hooks.engine_contract import dead_address, with_contexts
from tests.hooks.rig import daemon, rgb
from tests.platforms import direct3d_rig as rig
from tests.platforms.direct3d_rig import BGRA, BGRA_SRGB, HALF, RGBA, RGBA_SRGB, TEN_BITS, UNORM16

x_display = pytest.fixture(inspect.unwrap(conftest.x_display), scope="module")
both = pytest.mark.parametrize("version", [11, 12])


@pytest.fixture(scope="module")
def wine(wine_folder, x_display):
    with rig.wine(wine_folder, x_display) as environment:
        yield environment


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    return {
        "C": rig.build_game(folder / "c.exe", rig.GCC, "-std=c99"),
        "C++": rig.build_game(folder / "cpp.exe", rig.GXX, "-std=c++11", "-x", "c++"),
    }


@pytest.fixture
def watched(programs, wine):
    @contextmanager
    def watched(version, language="C", chain=(100, 60, RGBA, 1), fps=0, **variables):
        with (
            daemon() as witness,
            rig.started(
                programs[language], version, wine | variables, witness.address, fps
            ) as game,
        ):
            game.do("chain", *chain)
            until(lambda: game.do("connected"))
            yield game, witness
            assert witness.run.messages_refused == 0

    return watched


def next_frame(game, witness):
    """One that is drawn from now on, and its colour. A busy daemon may miss any one frame."""
    first = game.do("number") + 1

    def arrived():
        game.do("draw", 1, 5)
        return next((one for one in with_contexts(witness) if one[1]["number"] >= first), None)

    frame, values = until(arrived)
    return frame, np.array([0.25, 0.5, values["number"] % 5 / 4])


def srgb(light):
    return np.where(light > 0, 1.055 * light ** (1 / 2.4) - 0.055, 0)


def assert_shows(frame, colour, size, corner=(1, 0, 0), side=8):
    wanted = np.full((size[1], size[0], 3), colour * 255)
    if corner:
        wanted[:side, :side] = np.multiply(corner, 255)
    np.testing.assert_allclose(rgb(frame), wanted, atol=1.1)


def assert_draws(game, witness, size=(100, 60)):
    assert_shows(*next_frame(game, witness), size)


def wait_for_status(witness, status, words="", start=0):
    def has_come():
        beats = [each for each in witness.messages[start:] if isinstance(each, Heartbeat)]
        return any(beat.status is status and words in beat.detail for beat in beats)

    until(has_come)


def assert_a_late_gpu_costs_frames_and_no_wait(game, witness):
    game.do("block")
    before = game.do("dropped")
    game.do("capture", 20)  # it would never answer if it waited
    assert game.do("dropped") - before >= 16
    game.do("mend")
    assert_draws(game, witness)


@both
def test_frames_are_true_through_each_resize(watched, version):
    with watched(version, "C++") as (game, witness):
        assert_draws(game, witness)
        for width, height, layout in (333, 77, BGRA), (64, 200, RGBA), (64, 200, TEN_BITS):
            game.do("resize", width, height, layout)  # fails if a back buffer is still held
            assert_draws(game, witness, (width, height))
        game.do("close")
        witness.wait(Goodbye)
        for frame, values in with_contexts(witness):  # those under way at a resize too
            colour = np.array([0.25, 0.5, values["number"] % 5 / 4])
            assert_shows(frame, colour, (frame.width, frame.height))
        assert (game.do("destroy"), witness.problems()) == (0, [])
        assert "glitchwatch" not in game.log()


@pytest.mark.parametrize(("version", "language"), [(11, "C"), (12, "C")])
def test_a_tall_frame_is_shrunk(watched, tmp_path, version, language):
    variables = {"GLITCHWATCH_MAX_HEIGHT": "30", **rig.with_descriptor_tables(tmp_path)}
    with watched(version, language, **variables) as (game, witness):
        assert_shows(*next_frame(game, witness), (50, 30), side=4)
        game.do("resize", 64, 30, BGRA)
        assert_draws(game, witness, (64, 30))
        for width, layout in (334, BGRA), (334, TEN_BITS):
            game.do("resize", width, 60, layout)
            assert_shows(*next_frame(game, witness), (width // 2, 30), side=4)
        assert (game.do("destroy"), witness.problems()) == (0, [])
        assert "glitchwatch" not in game.log()


def test_srgb_several_samples_and_half_floats_are_shrunk(watched):
    with watched(11, "C++", (100, 60, RGBA_SRGB, 4), GLITCHWATCH_MAX_HEIGHT="30") as (
        game,
        witness,
    ):
        frame, colour = next_frame(game, witness)
        assert_shows(frame, srgb(colour), (50, 30), corner=None)
        game.do("destroy")
        game.do("chain", 100, 60, HALF, 1)
        game.do("hdr", 0)
        frame, colour = next_frame(game, witness)
        assert_shows(frame, srgb(colour), (50, 30), side=4)


@both
def test_with_no_shader_compiler_frames_come_whole_and_it_says_so_once(watched, wine, version):
    without = wine["WINEDLLOVERRIDES"] + ";d3dcompiler_47=d"
    with watched(version, GLITCHWATCH_MAX_HEIGHT="30", WINEDLLOVERRIDES=without) as (game, witness):
        assert_draws(game, witness)
        assert_draws(game, witness)
        assert game.log().count("reads them whole") == 1


def test_srgb_several_samples_half_floats_and_hdr10(watched):
    with watched(11, chain=(100, 60, BGRA_SRGB, 1)) as (game, witness):
        frame, colour = next_frame(game, witness)
        assert_shows(frame, srgb(colour), (100, 60))
        game.do("destroy")
        game.do("chain", 100, 60, RGBA, 4)
        assert_shows(*next_frame(game, witness), (100, 60), corner=None)
        game.do("resize", 90, 50, RGBA_SRGB)
        frame, colour = next_frame(game, witness)
        assert_shows(frame, srgb(colour), (90, 50), corner=None)

        game.do("destroy")
        game.do("chain", 100, 60, HALF, 1)
        frame, colour = next_frame(game, witness)
        assert frame.pixel_format is PixelFormat.RGBA16F_SCRGB
        white = 80 / 203  # scRGB's 1, as a share of the daemon's white
        assert_shows(frame, srgb(colour * white), (100, 60), (srgb(white), 0, 0))
        game.do("hdr", 0)
        frame, colour = next_frame(game, witness)
        assert_shows(frame, srgb(colour), (100, 60))
        game.do("resize", 100, 60, TEN_BITS)
        game.do("hdr", 1)
        frame, colour = next_frame(game, witness)
        assert frame.pixel_format is PixelFormat.RGB10A2_PQ
        last = int.from_bytes(bytes(frame.data)[-4:], "little")
        assert [last >> shift & 1023 for shift in (0, 10, 20)] == pytest.approx(
            colour * 1023, abs=1
        )


@both
def test_it_outlasts_a_late_gpu_and_reports_a_removed_device(watched, version):
    cause = {11: "the GPU hung (0x887A0006)", 12: "an invalid call (0x887A0001)"}[version]
    title = f"Direct3D device removed: {cause}"
    with watched(version) as (game, witness):
        assert_draws(game, witness)
        assert_a_late_gpu_costs_frames_and_no_wait(game, witness)
        assert witness.problems() == []
        assert game.do("destroy", 1) == 0  # no reference of ours keeps the device alive
        wait_for_status(witness, SourceStatus.DOWN, "device was removed")
        assert witness.reports() == [(title, "critical")]
        game.do("chain", 80, 40, BGRA, 1)
        assert_draws(game, witness, (80, 40))
        start = len(witness.messages)
        game.do("remove")  # and then it sits in a message box, making no call
        wait_for_status(witness, SourceStatus.DOWN, "device was removed", start)
        game.do("capture", 3)
        game.do("close")
        witness.wait(Goodbye)
        assert (witness.reported()[title].kind, game.log().count("was removed")) == ("report", 1)


def test_the_last_frame_before_a_pause_arrives_and_a_hidden_window_is_no_freeze(watched):
    with watched(12) as (game, witness):
        assert_draws(game, witness)
        last = game.do("number")
        until(lambda: [one for one in with_contexts(witness) if one[1]["number"] == last])
        for order, words in ("minimise", "minimised"), ("hide", "hidden or closed"):
            game.do(order, 1)
            wait_for_status(witness, SourceStatus.HIDDEN, words)
            start = len(witness.messages)
            game.do(order, 0)
            wait_for_status(witness, SourceStatus.LIVE, start=start)
            assert_draws(game, witness)


def test_the_wait_for_a_smaller_swap_chain_to_take_over_is_no_stall(watched):
    with watched(12) as (game, witness):
        game.do("second", 50, 30, RGBA, 1)
        assert_draws(game, witness)
        game.do("abandon")
        until(lambda: game.do("draw", 1, 50) or witness.frames()[-1].width == 50)
    large, small = next(pair for pair in pairwise(witness.frames()) if pair[1].width == 50)
    assert small.sequence > large.sequence + 1


def test_of_two_swap_chains_the_larger_is_followed(watched):
    with watched(11) as (game, witness):
        game.do("second", 200, 120, RGBA, 1)
        assert_draws(game, witness, (200, 120))
        game.do("draw", 10, 5)
        game.do("close")
        witness.wait(Goodbye)
        widths = [frame.width for frame in witness.frames()]
        assert set(widths[widths.index(200) :]) == {200}
        assert game.do("destroy") == 0  # the tags outlive the watch


def test_presents_between_frames_are_not_drops_and_closing_sends_the_last(watched):
    with watched(11, fps=0.01) as (game, witness):
        game.do("block")
        game.do("draw", 10)
        game.do("mend")
        game.do("close")
        assert (witness.wait(Goodbye).dropped, len(witness.frames())) == (0, 1)


def test_it_says_why_there_are_no_frames_and_then_recovers(watched):
    def assert_says(words):
        wait_for_status(witness, SourceStatus.DOWN, words)
        assert any(words in problem for problem in witness.problems())
        assert game.log().count(words) == 1

    with watched(12) as (game, witness):
        for misuse, words in enumerate(
            ["NULL swap chain", "not Direct3D 11's", "not a direct one"]
        ):
            start = len(witness.messages)
            game.do("misuse", misuse)
            game.do("misuse", misuse)
            wait_for_status(witness, SourceStatus.DOWN, words, start)
            assert game.log().count(words) == 1
        assert_draws(game, witness)
    with watched(11, chain=(100, 60, UNORM16, 1)) as (game, witness):
        game.do("draw", 3)
        assert_says("has DXGI_FORMAT 11. Use R8G8B8A8")
        game.do("resize", 100, 60, RGBA)
        assert_draws(game, witness)
        game.do("starve")
        until(lambda: game.do("draw", 1) or "Map failed" in game.log())
        game.do("draw", 3, 5)
        assert_says("Map failed with 0x8007000E. Memory ran out")
        start = len(witness.messages)
        game.do("mend")
        assert_draws(game, witness)
        wait_for_status(witness, SourceStatus.LIVE, start=start)


def test_with_no_daemon_it_makes_no_buffers_until_one_comes(programs, wine):
    with dead_address() as address, rig.started(programs["C"], 12, wine, address) as game:
        game.do("chain", 100, 60, RGBA, 1)
        game.do("draw", 1)
        idle = game.do("references")  # each buffer is one
        game.do("draw", 10)
        assert (game.do("references"), game.do("dropped")) == (idle, 11)
        until(lambda: "Start `glitchwatch daemon`" in game.log())


@pytest.mark.parametrize(
    ("address", "words"), [("off", ""), ("localhost:5757", "must be like tcp://127.0.0.1:5757")]
)
def test_an_address_that_is_off_or_wrong_leaves_the_game_running(programs, wine, address, words):
    with rig.started(programs["C"], 11, wine, address) as game:
        game.do("hdr", 1)
        game.do("capture", 1)
        assert words in game.log() if words else "glitchwatch" not in game.log()


def test_the_cmake_example_gives_an_incident(wine, tmp_path):
    cross = "-DCMAKE_SYSTEM_NAME=Windows", f"-DCMAKE_C_COMPILER={rig.GCC}"
    subprocess.run(["cmake", "-S", rig.SDK / "example", "-B", tmp_path, *cross], check=True)
    subprocess.run(["cmake", "--build", tmp_path, "--target", "direct3d"], check=True)
    with daemon(tmp_path / "out") as witness:
        environment = wine | {"GLITCHWATCH_ADDRESS": witness.address}
        command = ["wine", tmp_path / "direct3d.exe"]
        subprocess.run(command, env=environment, check=True, timeout=DEADLINE_S)
        witness.wait(Goodbye)
        witness.finish()
    assert "missing_texture" in {each.record.kind for each in witness.saved()}
