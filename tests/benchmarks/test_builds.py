"""The edits that make a changed build, and the masks that say where it shows."""

import io
import struct
import zipfile

import numpy as np
import pytest
from PIL import Image

from benchmarks.builds.edits import make_stand_ins
from benchmarks.builds.masks import Masks, changed_cells, read_masks, write_masks
from benchmarks.builds.picture_edits import edited_picture
from benchmarks.builds.tour import Edit, known_tours, load_tour
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.corpus.games.recipe import load_recipe

RED, BLUE = (200, 0, 0, 255), (0, 0, 200, 255)


def stand_in(folder, name, content, **edit):
    (folder / name).write_bytes(content)
    [(installed, copy)] = make_stand_ins(Edit(files=name, **edit), folder, folder)
    assert installed.read_bytes() == content
    return copy


@pytest.mark.parametrize(
    ("edit", "left"),
    [
        ({"clear": True}, (0, 0, 0, 0)),
        ({"channels": (2, 1, 0)}, BLUE),
        ({"copy_from": (1, 0)}, BLUE),
    ],
)
def test_a_picture_changes_only_inside_the_box(edit, left):
    Image.fromarray(np.array([[RED, BLUE]], np.uint8)).save(file := io.BytesIO(), "PNG")
    content = edited_picture(file.getvalue(), Edit(files="", box=(0, 0, 1, 1), **edit))
    assert np.array_equal(Image.open(io.BytesIO(content)), [[left, BLUE]])


def test_recolouring_keeps_the_palette_and_the_transparent_index():
    picture = Image.frombytes("P", (2, 1), bytes([1, 255]))
    picture.putpalette([0, 0, 0, *RED[:3], *BLUE[:3], *[9] * 3 * 253])
    picture.save(file := io.BytesIO(), "BMP")
    content = edited_picture(file.getvalue(), Edit(files="", channels=(2, 1, 0)))
    edited = Image.open(io.BytesIO(content))
    assert (list(edited.tobytes()), edited.getpalette()) == ([2, 255], picture.getpalette())


def test_one_member_of_a_zip_takes_the_content_of_another(tmp_path):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("turf", "green")
        archive.writestr("brick", "red")
    copy = stand_in(tmp_path, "data.pk3", file.getvalue(), members="turf", source="brick")
    with zipfile.ZipFile(copy) as archive:
        assert archive.read("turf") == archive.read("brick") == b"red"


def test_the_directory_of_a_wad_points_at_the_changed_lump(tmp_path):
    wad = struct.pack("<4sII4sII8s", b"IWAD", 1, 16, b"turf", 12, 4, b"FLOOR")
    copy = stand_in(tmp_path, "game.wad", wad, members="FLOOR", replace=("turf", "brick"))
    start, size = struct.unpack_from("<II", copy.read_bytes(), 16)
    assert copy.read_bytes()[start : start + size] == b"brick"


def test_an_edit_of_a_missing_file_is_refused(tmp_path):
    with pytest.raises(GlitchwatchError, match="has no turf"):
        make_stand_ins(Edit(files="turf", clear=True), tmp_path, tmp_path)


def test_a_mask_marks_the_change_and_not_the_noise():
    good = np.full((360, 640, 3), 100, np.uint8)
    changed = good + np.random.default_rng(0).integers(12, size=good.shape, dtype=np.uint8)
    changed[100:200, 300:400, 2] = 200
    cells = changed_cells(good, changed)
    assert cells[10:20, 30:40].all()
    assert cells.sum() == 100


def test_stored_masks_give_the_nearest_one_and_the_time_on_show(tmp_path):
    cells = np.zeros((3, 36, 64), bool)
    cells[1, :9], cells[2, 0, 0] = True, True
    write_masks(tmp_path / "masks.npz", Masks(np.array([0, 0.2, 0.4]), cells))
    masks = read_masks(tmp_path / "masks.npz")
    assert (masks.nearest(0.27).mean(), masks.visible_s) == (0.25, 0.2)


@pytest.mark.parametrize("game", known_tours())
def test_a_tour_has_three_changes_and_keeps_test_games_for_the_report(game):
    tour = load_tour(game)
    assert len({change.name for change in tour.changes}) == 3
    assert load_recipe(game).split != "test" or tour.split == "report"
