"""A Panda3D game that reports to glitchwatch. Its second level has a missing texture.

pip install panda3d
glitchwatch daemon
python examples/panda3d_game.py
"""

import argparse
import math

from direct.showbase.ShowBase import ShowBase
from panda3d.core import (
    ATS_none,
    CardMaker,
    GraphicsOutput,
    NodePath,
    SamplerState,
    Texture,
    load_prc_file_data,
)

from glitchwatch.sdk import Client

LEVELS = "meadow", "warehouse"
SKY, GRASS, SUN, WOOD = (110, 170, 235), (60, 150, 60), (250, 220, 70), (150, 100, 50)


def watch(base, client):
    """Sends every frame of a ShowBase's window. None is read back that the daemon cannot take."""
    picture = Texture()
    picture.set_auto_texture_scale(ATS_none)  # or it may be padded to a power of two
    base.win.add_render_texture(picture, GraphicsOutput.RTM_triggered_copy_ram)

    def before_drawing(task):
        picture.clear_ram_image()
        if client.wants_frame():
            client.set_context(camera=base.camera.get_pos(base.render))
            base.win.trigger_copy()
        return task.cont

    def after_drawing(task):
        if picture.has_ram_image():
            client.send(
                picture.get_ram_image(),
                width=picture.get_x_size(),
                height=picture.get_y_size(),
                pixel_format="bgra" if picture.get_num_components() == 4 else "bgr",
                bottom_up=True,
            )
        return task.cont

    base.task_mgr.add(before_drawing, "glitchwatch-before", sort=49)  # Panda3D draws at 50
    base.task_mgr.add(after_drawing, "glitchwatch-after", sort=51)


def add_card(parent, colour, left, right, bottom, top, distance):
    maker = CardMaker("card")
    maker.set_frame(left, right, bottom, top)
    card = parent.attach_new_node(maker.generate())
    card.set_y(distance)
    card.set_color(*(level / 255 for level in colour))
    return card


def load_level(level):
    scene = NodePath(level)
    add_card(scene, SKY, -99, 99, -99, 99, 40)
    add_card(scene, GRASS, -99, 99, -99, -4, 30)
    add_card(scene, SUN, -13, -9, 4, 8, 30)
    crate = add_card(scene, WOOD, -1.5, 1.5, -1.8, 1.2, 10)
    if level == "warehouse":  # the bug: its texture was left out of the build
        checks = Texture()
        checks.setup_2d_texture(8, 8, Texture.T_unsigned_byte, Texture.F_rgb)
        row = b"\xff\0\xff\0\0\0" * 4
        checks.set_ram_image((row + row[::-1]) * 4)
        checks.set_magfilter(SamplerState.FT_nearest)
        crate.set_texture(checks)
        crate.set_color(1, 1, 1)
    return scene


def play(base, client, level, frames):
    client.set_state("loading")  # so that the wait is no freeze
    scene = load_level(level)
    scene.reparent_to(base.render)
    client.set_context(level=level)
    client.set_state("playing")
    client.mark("level started", level=level)
    for frame in range(frames):
        base.camera.set_x(math.sin(frame / 20))
        base.task_mgr.step()
    scene.remove_node()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--connect", help="the daemon's address, if not the usual one")
    parser.add_argument("--frames", type=int, default=120, help="in each level")
    parser.add_argument("--rounds", type=int, default=1, help="of both levels")
    arguments = parser.parse_args()
    settings = (
        "win-size 640 360",
        "audio-library-name null",
        "client-sleep 0.033",  # a limited clock would race through a level after a stall
    )
    load_prc_file_data("", "\n".join(settings))
    base = ShowBase()
    base.disable_mouse()
    gpu = base.win.get_gsg()
    system = {"gpu": gpu.get_driver_renderer(), "driver": gpu.get_driver_version()}
    with Client(arguments.connect, game="Panda3D example", build="1.0", system=system) as client:
        watch(base, client)
        for level in LEVELS * arguments.rounds:
            play(base, client, level, arguments.frames)


if __name__ == "__main__":
    main()
