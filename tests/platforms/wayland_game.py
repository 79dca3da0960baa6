"""A game for the Wayland tests: wayland_game.py freeze|crash SECONDS. It scrolls that long."""

import os
import sys
import time

import numpy as np
import pygame

CORNERS = (200, 40, 20), (20, 200, 40), (40, 20, 200), (200, 200, 20)  # in reading order

if __name__ == "__main__":
    ending, moving_s = sys.argv[1], float(sys.argv[2])
    pygame.display.init()
    screen = pygame.display.set_mode((320, 180), pygame.RESIZABLE)
    pygame.display.set_caption("Scroller")
    blocks = np.random.default_rng(0).integers(60, 200, (8, 6, 3), np.uint8)
    scene = pygame.surfarray.make_surface(blocks.repeat(64, 0).repeat(64, 1))
    started_s, clock = time.monotonic(), pygame.time.Clock()
    drawn = told = None
    while True:
        if pygame.event.get(pygame.QUIT):
            break
        played_s = min(time.monotonic() - started_s, moving_s)
        if played_s == moving_s and ending == "crash":
            os._exit(3)
        width, height = screen.get_size()
        if drawn != (drawn := (played_s, width, height)):
            for left in (-512, 0, 512):
                screen.blit(scene, (left + int(played_s * 120) % 512, 0))
            for n, colour in enumerate(CORNERS):
                screen.fill(colour, (n % 2 * (width - 8), n // 2 * (height - 8), 8, 8))
            pygame.display.flip()
            if told != (told := (width, height)):
                print(f"drawn at {width}x{height}", flush=True)
        clock.tick(30)
