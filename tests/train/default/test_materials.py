import numpy as np

from glitchwatch.train.default.materials import refault


def test_another_fault_stays_on_the_material_and_is_labelled_where_it_shows():
    clean = np.full((90, 160, 3), (150, 110, 70), np.uint8)
    clean[20:30, 40:100] = 0  # black already
    material = np.zeros((90, 160), bool)
    material[20:60, 40:100] = True
    holed = material.copy()
    holed[45, 50] = False
    drawn = [refault(clean, holed, np.random.default_rng(seed)) for seed in range(20)]

    assert {kind for kind, _, _ in drawn} == {"discoloration", "black_region", "missing_texture"}
    for kind, faulty, shown in drawn:
        assert np.array_equal(faulty[~material], clean[~material])
        assert not shown[~material].any()
        red, green, blue = faulty[45, 50].tolist()
        if kind == "black_region":
            assert np.count_nonzero(shown) == 30 * 60
        elif kind == "missing_texture":
            assert red == blue > green + 50
        else:
            assert (faulty[45, 50] == clean[45, 50]).any()
