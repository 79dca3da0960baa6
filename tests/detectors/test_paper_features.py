import cv2
import numpy as np
import pytest
from skimage.feature import hog as reference_hog

from glitchwatch.detectors.paper import anomaly, hog, spectrum


def noise(*shape):
    return np.random.default_rng(1).integers(0, 256, shape, np.uint8)


@pytest.mark.parametrize("shape", [(6, 8), (10, 4), (30, 50)])
def test_power_is_equation_one_summed_directly(shape):
    plane = noise(*shape).astype(np.float32)
    down, across = (np.exp(-2j * np.pi * np.outer(range(n), range(n)) / n) for n in shape)
    expected = np.abs(down @ plane @ across / np.sqrt(plane.size)) ** 2
    found = spectrum.power(plane)
    np.testing.assert_allclose(found, expected[:, : shape[1] // 2 + 1], rtol=1e-3, atol=0.1)


@pytest.mark.parametrize("shape", [(120, 160), (360, 640)])
def test_a_wave_lands_in_the_same_band_at_any_size(shape):
    y, x = np.indices(shape)
    wave = np.cos(2 * np.pi * (0.1 * y + 0.25 * x)).astype(np.float32)
    grid = spectrum.banded(spectrum.power(wave))
    assert np.unravel_index(grid.argmax(), grid.shape) == (8, 12)


def test_a_line_is_a_peak_at_right_angles_to_it():
    plane = np.zeros((360, 640), np.uint8)
    cv2.line(plane, (100, 40), (100 + 433, 40 + 250), 255)  # 30 degrees below the horizontal
    rings = spectrum.polar(spectrum.power(spectrum.faded(plane)))
    assert rings.mean(axis=0).argmax() / 4 - 90 == pytest.approx(-60, abs=0.5)


def test_fading_keeps_the_borders_from_looking_like_edges():
    ramp = np.tile(np.arange(128, dtype=np.float32), (64, 1))
    assert (
        spectrum.power(spectrum.faded(ramp))[0, 32:].sum()
        < spectrum.power(ramp)[0, 32:].sum() / 100
    )


def test_hog_agrees_with_a_loop_over_pixels():
    picture = noise(8, 12, 3)
    padded = np.pad(picture.astype(float), ((1, 1), (1, 1), (0, 0)), "reflect")
    expected = np.zeros((2, 3, 9))
    for y, x in np.ndindex(8, 12):
        across = padded[y + 1, x + 2] - padded[y + 1, x]
        down = padded[y + 2, x + 1] - padded[y, x + 1]
        channel = np.hypot(across, down).argmax()
        degrees = np.degrees(np.arctan2(down[channel], across[channel]))
        apart = np.abs((degrees - np.arange(9) * 20 + 90) % 180 - 90)
        expected[y // 4, x // 4] += np.hypot(across, down)[channel] * np.maximum(0, 1 - apart / 20)
    np.testing.assert_allclose(hog.histograms(picture, 4), expected / 16, atol=1e-3)


def test_hog_agrees_with_scikit_image_but_for_the_binning(game_frames):
    # scikit-image gives a whole vote to the bin from k to k + 1. With narrow bins, sharing each
    # one's votes by its middle angle comes close to sharing them one by one.
    picture = game_frames[0][100:164, 200:264]
    fine = reference_hog(picture, 180, (16, 16), (1, 1), "L1", feature_vector=False, channel_axis=2)
    apart = np.abs((np.arange(180)[:, None] + 0.5 - np.arange(9) * 20 + 90) % 180 - 90)
    expected = fine[:, :, 0, 0] @ np.maximum(0, 1 - apart / 20)
    found = hog.histograms(picture, 16)
    np.testing.assert_allclose(found / found.sum(axis=2, keepdims=True), expected, atol=0.025)


def test_normalising_leaves_flat_patches_near_zero():
    patches = np.array([[300, 400], [0.03, 0.04], [0, 0]], np.float32)
    np.testing.assert_allclose(
        hog.normalised(patches, floor=2), [[0.6, 0.8], [0.015, 0.02], [0, 0]], atol=1e-4
    )


def test_a_strip_stands_out_only_if_its_neighbours_are_weaker():
    gradient = np.full((12, 32), 2)
    gradient[4] = 36
    shares = hog.strips(gradient, floor=2)[:, 0]
    np.testing.assert_allclose(shares, [0.05, 0.05, 0.9, 0.05, 0.05, 1 / 3, 1 / 3, 1 / 3])


def test_laplacian_of_a_worked_example():
    # alpha = 100, so the weights are 0.8 (red-green), 0.5 (red-blue) and 0.8 (green-blue),
    # and the degrees are 1.3, 1.6 and 1.3.
    near, far = -0.8 / np.sqrt(1.3 * 1.6), -0.5 / 1.3
    np.testing.assert_allclose(
        anomaly.laplacian(np.array([50.0, 100, 150])),
        [[1, near, far], [near, 1, near], [far, near, 1]],
    )


@pytest.mark.parametrize("background", [(0, 0, 0), (255, 0, 0), (0, 255, 255), (90, 120, 60)])
def test_anomaly_is_the_quadratic_form_at_every_pixel(background):
    picture = np.full((100, 40, 3), background, np.uint8)
    picture[20:30] = noise(10, 40, 3)
    picture[0, :8] = 255 * np.array(list(np.ndindex(2, 2, 2)))  # the most extreme colours
    pixels = picture.astype(float)
    matrix = anomaly.laplacian(pixels.mean(axis=(0, 1)))
    expected = np.sqrt(np.einsum("yxa,ab,yxb->yx", pixels, matrix, pixels).clip(0))
    np.testing.assert_allclose(
        anomaly.anomaly_root(picture), anomaly.ROOT_SCALE * expected, atol=1.25
    )


def test_dilation_hides_edges_and_lines_but_not_lone_pixels():
    measure = np.full((9, 9), 10, np.uint8)
    measure[:, 6:] = 90
    measure[7] = 120
    measure[2, 2] = 40
    expected = np.zeros((9, 9))
    expected[2, 2] = 30
    np.testing.assert_array_equal(anomaly.above_dilation(measure), expected)


def test_dilation_adds_nothing_inside_a_vivid_area():
    measure = np.full((5, 9), 10, np.uint8)
    measure[:, 6:] = 90
    assert anomaly.below_dilation(measure)[2].tolist() == [0, 0, 0, 0, 0, 80, 0, 0, 0]
