import cv2
import numpy as np

from glitchwatch.glitchify.surfaces import surface_at


def scene():
    """Two faces of one rough material, and a wall of another."""
    first, second = np.zeros((2, 360, 640), np.uint8)
    cv2.fillPoly(first, [np.array([[60, 50], [300, 90], [280, 260], [80, 310]])], 1)
    cv2.fillPoly(second, [np.array([[420, 100], [600, 60], [560, 300]])], 1)
    colours = np.where((first | second)[..., None], (150, 90, 50), (70, 110, 170))
    grain = np.random.default_rng(0).integers(-12, 13, (360, 640, 1))
    return (colours + grain).astype(np.uint8), first > 0, second > 0


def overlap(mask, truth):
    return ((mask > 0) & truth).sum() / ((mask > 0) | truth).sum()


def test_follows_the_outline_of_one_surface_or_of_all_alike():
    picture, first, second = scene()
    point = np.array([180.0, 180.0])
    assert overlap(surface_at(picture, point, 0.1, everywhere=False), first) > 0.98
    assert overlap(surface_at(picture, point, 0.1, everywhere=True), first | second) > 0.98


def test_a_flat_picture_has_no_surface():
    flat = np.full((360, 640, 3), 90, np.uint8)
    assert surface_at(flat, np.array([9.0, 9.0]), 0.1, everywhere=False) is None
