"""A pygame game that reports to glitchwatch. Its second level has a missing texture.

pip install pygame-ce
glitchwatch daemon
python examples/pygame_game.py
"""

import argparse
import math

import pygame

from glitchwatch.sdk import Client

SIZE = 640, 360
LEVELS = "meadow", "warehouse"
SKY, GRASS, SUN, WOOD = (110, 170, 235), (60, 150, 60), (250, 220, 70), (150, 100, 50)


def send(client, surface):
    """Call it once the frame is drawn."""
    if not client.wants_frame():
        return
    width, height = surface.get_size()
    if surface.get_bitsize() == 32 and surface.get_masks()[:3] == (0xFF0000, 0xFF00, 0xFF):
        # The usual display surface, which needs no converting.
        pixels, layout = (
            surface.get_buffer(),
            {"pixel_format": "bgra", "stride": surface.get_pitch()},
        )
    else:
        pixels, layout = pygame.image.tobytes(surface, "RGB"), {}
    client.send(pixels, width=width, height=height, **layout)


def load_crate(level):
    crate = pygame.Surface((192, 192))
    if level == "warehouse":  # the bug: its texture was left out of the build
        for row in range(8):
            for column in range(row % 2, 8, 2):
                crate.fill((255, 0, 255), (column * 24, row * 24, 24, 24))
    else:
        crate.fill(WOOD)
        pygame.draw.rect(crate, (100, 65, 30), crate.get_rect(), 12)
    return crate


def play(client, screen, level, frames):
    """False once the player has closed the window."""
    client.set_state("loading")  # so that the wait is no freeze
    crate, clock = load_crate(level), pygame.time.Clock()
    client.set_context(level=level)
    client.set_state("playing")
    client.mark("level started", level=level)
    for frame in range(frames):
        if any(event.type == pygame.QUIT for event in pygame.event.get()):
            return False
        camera = pygame.Vector2(80 * math.sin(frame / 20), 0)
        screen.fill(SKY)
        screen.fill(GRASS, (0, 270, 640, 90))
        pygame.draw.circle(screen, SUN, (60, 50), 30)
        screen.blit(crate, (260 - camera.x, 100))
        client.set_context(camera=camera)
        send(client, screen)
        pygame.display.flip()
        clock.tick(30)
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--connect", help="the daemon's address, if not the usual one")
    parser.add_argument("--frames", type=int, default=120, help="in each level")
    parser.add_argument("--rounds", type=int, default=1, help="of both levels")
    arguments = parser.parse_args()
    with Client(arguments.connect, game="pygame example", build="1.0") as client:
        pygame.display.init()
        screen = pygame.display.set_mode(SIZE)
        for level in LEVELS * arguments.rounds:
            if not play(client, screen, level, arguments.frames):
                break
    pygame.quit()


if __name__ == "__main__":
    main()
