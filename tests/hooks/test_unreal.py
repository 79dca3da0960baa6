"""The Unreal plug-in, on a fake of the engine's headers, against the real daemon."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from glitchwatch.sdk.protocol import (
    Context,
    FrameMessage,
    Goodbye,
    Heartbeat,
    Hello,
    Marker,
    PixelFormat,
    SourceStatus,
)
from tests.daemon.rig import DEADLINE_S, until
from tests.hooks.engine_contract import assert_frames_are_true, dead_address
from tests.hooks.rig import REPOSITORY, daemon

FAKE = Path(__file__).with_name("unreal")
PLUGIN = REPOSITORY / "sdk/unreal"
MODULE = PLUGIN / "Source/Glitchwatch"
ENGINE_HEADERS = """
    Containers/Ticker CoreMinimal Engine/Engine Engine/GameViewportClient Engine/World
    Framework/Application/SlateApplication GameFramework/PlayerController
    GlitchwatchLibrary.generated HAL/PlatformMisc Kismet/BlueprintFunctionLibrary Misc/App
    Misc/CommandLine Misc/CoreDelegates Misc/EngineVersionComparison Misc/Parse
    Modules/ModuleManager RHI RHICommandList RHIGPUReadback Rendering/SlateRenderer RenderingThread
    UObject/UObjectGlobals Widgets/SWindow
"""


def build(folder, minor_version, is_shipping):
    """As one file, which is quick. The SDK's implementation is apart, as it is in Unreal."""
    since_5_8 = ["Slate/SlateViewportProvider"] if minor_version >= 8 else []
    for name in *ENGINE_HEADERS.split(), *since_5_8:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.h").write_text('#include "engine.h"\n')
    sdk = MODULE / "Private/GlitchwatchSdk.cpp"
    sources = sorted({*MODULE.glob("Private/*.cpp"), FAKE / "game.cpp"} - {sdk})
    (folder / "all.cpp").write_text("".join(f'#include "{source}"\n' for source in sources))
    paths = [f"-I{path}" for path in (folder, FAKE, MODULE / "Public", REPOSITORY / "sdk/c")]
    engine = f"-DENGINE_MINOR_VERSION={minor_version}", f"-DUE_BUILD_SHIPPING={int(is_shipping)}"
    flags = "-std=c++17", "-Wall", "-Wextra", "-Wshadow", "-Wundef", "-Werror", "-pthread"
    command = ["g++", *flags, *engine, *paths, "all.cpp", sdk, "-o", "game"]
    subprocess.run(command, cwd=folder, check=True)
    return folder / "game"


@pytest.fixture(scope="module")
def current(tmp_path_factory):
    return build(tmp_path_factory.mktemp("unreal"), 8, is_shipping=False)


def with_address(address):
    return os.environ | {"GLITCHWATCH_ADDRESS": address, "GLITCHWATCH_FPS": "0"}


@contextmanager
def watched(*command, code=0):
    """Gives the daemon, and a function that gives an order and then draws until a message comes."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        daemon() as witness,
        subprocess.Popen(command, env=with_address(witness.address), **pipes) as game,
    ):

        def tell(order):
            print(order, file=game.stdin, flush=True)
            return game.stdout.readline()

        def do(order, kind, where=lambda message: True):
            start = len(witness.messages)

            def has_come():
                if game.poll() is None and order != "crash":
                    assert tell("draw")
                return any(isinstance(one, kind) and where(one) for one in witness.messages[start:])

            tell(order)
            until(has_come)

        try:
            until(lambda: tell("connected") == "1\n")
            yield witness, do
            game.stdin.close()
            assert game.wait(DEADLINE_S) == code
        finally:
            game.kill()
        if not code:
            witness.wait(Goodbye)


def has_state(state):
    return lambda context: context.values.get("game_state") == state


def test_it_sends_the_game_windows_frames_and_what_the_engine_knows(current, capfd):
    with watched(current) as (witness, do):
        do("draw", FrameMessage)
        do("resize", FrameMessage, lambda frame: frame.width == 51)
        assert_frames_are_true(witness)
        do("hdr", FrameMessage, lambda frame: frame.pixel_format is PixelFormat.RGB10A2_PQ)
        do("load", Context, has_state("loading"))
        do("loaded", Context, lambda one: has_state(None)(one) and "level" in one.values)
        do("pause", Context, has_state("paused"))
        do("tell", Context, lambda one: has_state("cutscene")(one) and "quest" in one.values)
        do("grey", Heartbeat, lambda beat: beat.status is SourceStatus.DOWN)
        do("minimise", Heartbeat, lambda beat: "minimised" in beat.detail)
    hello = witness.wait(Hello)
    assert (hello.game, hello.system["gpu"]) == ("Quête", "Fake GPU")
    values = witness.all(Context)[-1].values
    assert (values["level"], values["quest"]) == ("Docks", "Épée")
    assert witness.all(Marker)[0].name == "checkpoint"
    assert witness.reports() == [("No floor", "high")]
    assert "r.DefaultBackBufferPixelFormat" in witness.problems()[0]
    assert capfd.readouterr().err.count("Warning: No frames are sent") == 1


def test_a_gpu_crash_is_reported_before_the_game_dies(current):
    with watched(current, code=3) as (witness, do):
        do("crash", Marker)
    assert witness.reports() == [("The GPU crashed or was removed", "critical")]


def log_of(*command, address):
    pipes = {"input": "draw\ntell\n", "capture_output": True, "text": True}
    return subprocess.run(command, env=with_address(address), check=True, **pipes).stderr


def test_it_says_why_it_is_off(current):
    assert "GLITCHWATCH_ADDRESS is off" in log_of(current, address="off")
    assert "must be like tcp://" in log_of(current, address="5757")
    with dead_address() as address:
        assert "draws nothing" in log_of(current, "-nullrhi", address=address)
        assert "need -glitchwatch" in log_of(current, "-editor", address=address)
        assert "It is off" not in log_of(current, "-editor", "-glitchwatch", address=address)


def test_an_older_engines_shipping_build_sends_only_when_asked(tmp_path):
    program = build(tmp_path, 4, is_shipping=True)
    with dead_address() as address:
        assert "need -glitchwatch" in log_of(program, address=address)
    with watched(program, "-glitchwatch") as (witness, do):
        do("draw", FrameMessage)
    assert_frames_are_true(witness)


def test_the_build_rules_find_the_c_sdk_or_say_where_it_goes(tmp_path):
    (module,) = json.loads((PLUGIN / "Glitchwatch.uplugin").read_text())["Modules"]
    rules = PLUGIN / "Source" / module["Name"] / f"{module['Name']}.Build.cs"
    tool = tmp_path / "tool.exe"
    subprocess.run(["mcs", f"-out:{tool}", FAKE / "BuildTool.cs", rules], check=True)
    command = ["mono", tool, tmp_path / "unreal"]
    failed = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert f"Copy glitchwatch's folder sdk/c to {tmp_path / 'c'}" in failed.stderr
    shutil.copytree(REPOSITORY / "sdk/c", tmp_path / "c")
    assert subprocess.check_output(command, text=True).strip() == str(tmp_path / "c")
