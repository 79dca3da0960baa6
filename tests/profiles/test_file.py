import codecs
import contextlib
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.profiles.file import create_profile, read_profile, save_calibration
from glitchwatch.profiles.profile import Calibration, ClipLengths, Profile, Region
from glitchwatch.profiles.schema import ProfileMistakes, parse_profile

EDITED = """\
# Zoë's settings
format = 1
sensitivity = "high"  # for the night run

[[ignore]]
name = "小地图"
box = [0.8, 0, 1, 0.25]

[kinds]
tearing = false  # no vsync
shapes = 0.1

[clips]
before_s = 20
# the last word"""
CALIBRATION = Calibration("default 1", "ab" * 32, "game.memory", 9, {"shapes": 0.5})


def as_windows_saves(text):
    return codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "game.toml"


@pytest.mark.parametrize("saved", [str.encode, as_windows_saves])
def test_every_setting_is_read(path, saved):
    path.write_bytes(saved(EDITED))
    region = Region((0.8, 0, 1, 0.25), "小地图")
    expected = Profile((region,), 0.75, {"tearing"}, {"shapes": 0.1}, ClipLengths(20, 3))
    assert read_profile(path).profile == expected


def test_a_new_profile_and_an_empty_one_change_nothing(path):
    create_profile(path)
    assert read_profile(path).profile == Profile()
    path.write_text("")
    assert read_profile(path).profile == Profile()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("sensitivty = 1", "'sensitivty' is not a key.*nearest valid key is 'sensitivity'"),
        ('sensitivity = "hihg"', 'nearest valid value is "high"'),
        ('sensitivity = "Medium"', 'nearest valid value is "normal"'),
        ('sensitivity = "0,7"', "nearest valid value is 0.7"),
        ("sensitivity = 2", "nearest valid value is 1"),
        ("sensitivity = 80", "For 80%, write 0.8"),
        ('sensitivity = "70%"', "nearest valid value is 0.7"),
        ("[[ignore]]\nbox = [80, 0, 100, 25]", "percentages by 100"),
        ("[[ignore]]\nleft = 0.8", r"Give the region as box = \[left"),
        ("sensitivity = nan", "is NaN, and must be"),
        ("sensitivity = true", "is true, and must be"),
        ("[kinds]\nmissing-textures = false", r"in \[kinds\].*key is 'missing_texture'"),
        ('[kinds]\ntearing = "off"', "nearest valid value is false"),
        ("[kinds]\ntearing = 0", "Write false to switch the kind off"),
        ("[kinds]\nsensitivity = 1", "belongs at the top of the file"),
        ("[clips]\ntearing = false", r"belongs under \[kinds\]"),
        ("[clips]\nbefore = 4", "key is 'before_s'"),
        ('[clips]\nafter_s = "10s"', "nearest valid value is 10"),
        ("[clips]\nafter_s = -1", "nearest valid value is 0"),
        ("[ignore]\nbox = [0, 0, 1, 1]", r"starts with \[\[ignore\]\]"),
        ("ignore = [[0, 0, 1, 1]]", r"Start each with \[\[ignore\]\]"),
        ("[[ignore]]\nbox = [0, 0, 1, 1]\n[[ignore]]\nbxo = 1", "number 2.*key is 'box'.$"),
        ('[[ignore]]\nname = "hud"', "'box' is missing"),
        ("[[ignore]]\nbox = [1600, 0, 1920, 300]", "Divide pixels"),
        ("[[ignore]]\nbox = [0.8, 0, 0.2, 0.2]", "right beyond left"),
        ("[[ignore]]\nbox = [0.8, 0, 1.1, 0.2]", r"nearest valid value is \[0.8, 0, 1, 0.2\]"),
        ('[[calibration]]\nmemory = "../x"', "file in the profile's own folder"),
        ("format = 2\nlater = 1", "format 2.*Upgrade"),
        ("\nsensitivity = high", "not valid TOML.*line 2.*\n    sensitivity = high"),
        ("format = 1\nformat = 1", "not valid TOML"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_remedy(path, text, said):
    path.write_text(text)
    with pytest.raises(GlitchwatchError, match=rf"(?s)game\.toml.*{said}"):
        read_profile(path)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("a" + " . 'a'.\"a\".a" * 9000 + " = 1", "line 1 has too many dotted parts"),
        ("".join(f"a.b.c.d.e.f.g.h.k{n} = 1\n" for n in range(2000)), "'a' is not a key"),
        ("".join(f"k{n} = 1\n" for n in range(2000)), "'k9' is not a key"),
        ("a" * 200_000 + " = 1", "is not a key"),
        ("[[ignore]]\nbox = [0, 0, 1, 1]\nname = 0x" + "f" * 5000, "must be text in quotes"),
    ],
    ids=lambda text: text[:20],
)
def test_a_huge_mistake_gets_a_short_refusal(path, text, said):
    path.write_text(text)
    with pytest.raises(GlitchwatchError, match=said) as refusal:
        read_profile(path)
    assert len(str(refusal.value).replace(str(path), "")) < 1000


def test_files_that_are_no_profile(path, tmp_path):
    with pytest.raises(GlitchwatchError, match="There is no profile"):
        read_profile(path)
    path.write_text("format = 1", encoding="utf-16")
    with pytest.raises(GlitchwatchError, match="Save it again as UTF-8"):
        read_profile(path)
    with pytest.raises(GlitchwatchError, match="is not a profile"):
        read_profile(tmp_path)


KEYS = st.sampled_from(
    ["format", "sensitivity", "kinds", "clips", "ignore", "calibration", "box", "thresholds", "x"]
)
VALUES = st.recursive(
    st.booleans() | st.integers() | st.floats() | st.text(max_size=4) | st.dates(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.dictionaries(KEYS, VALUES, max_size=2))
def test_any_content_is_a_profile_or_a_list_of_mistakes(fields):
    with contextlib.suppress(ProfileMistakes):
        assert 0 <= parse_profile(fields).sensitivity <= 1


@pytest.mark.parametrize("saved", [str.encode, as_windows_saves])
def test_calibrating_keeps_every_byte_that_people_wrote(path, saved):
    path.write_bytes(saved(EDITED))
    save_calibration(path, CALIBRATION)
    assert path.read_bytes().startswith(saved(EDITED + "\n"))
    path.write_bytes(path.read_bytes().replace(b"shapes = 0.5", b"shapes = 0.5  # seen"))
    again = replace(CALIBRATION, thresholds={"shapes": 0.7})
    other = replace(CALIBRATION, sha256="cd" * 32)
    for calibration in (other, again):
        save_calibration(path, calibration)
    assert read_profile(path).profile.calibrations == (again, other)
    assert b"shapes = 0.7  # seen" in path.read_bytes()
    assert path.read_bytes().startswith(saved(EDITED + "\n"))


@pytest.mark.parametrize(
    "text",
    ["", "calibration = []", "kinds.tearing = false", "ignore = [{box = [0, 0, 1, 0.5]}]\n[clips]"],
)
def test_a_calibration_can_be_added_to_any_layout(path, text):
    path.write_text(text)
    before = read_profile(path).profile
    save_calibration(path, CALIBRATION)
    assert read_profile(path).profile == replace(before, calibrations=(CALIBRATION,))


def test_a_region_added_below_the_calibration_stays_with_its_comment(path):
    path.write_text(EDITED)
    save_calibration(path, CALIBRATION)
    added = '\n# the clock\n[[ignore]]\nname = """\n[top]"""\nbox = [0, 0, 0.1, 0.1]\n'
    edited = path.read_text() + added
    path.write_text(edited)
    save_calibration(path, replace(CALIBRATION, thresholds={"shapes": 0.7, "shader": 0.2}))
    expected = edited.replace("shapes = 0.5\n", "shapes = 0.7\nshader = 0.2\n")
    assert path.read_text() == expected
    save_calibration(path, replace(CALIBRATION, sha256="cd" * 32))
    assert path.read_text().startswith(expected)


@pytest.mark.parametrize(
    "text",
    [
        '[[calibration]]\nmodel = "m"\nsha256 = "ab"\nfeatures = "f"\nmemory = "m"\nframes = 1\n'
        "[calibration.thresholds]\n",
        'calibration = [{model = "m", sha256 = "ab", features = "f", memory = "m", frames = 1, '
        "thresholds = {}}]",
    ],
    ids=["table", "inline"],
)
def test_calibrating_again_drops_the_name_of_an_anomaly_memory(path, text):
    path.write_text(text)
    assert read_profile(path).profile.calibrations[0].has_anomaly_memory
    save_calibration(path, again := replace(CALIBRATION, sha256="ab"))
    assert read_profile(path).profile.calibrations == (again,)
    assert "features" not in path.read_text()


def test_a_calibration_that_a_merge_left_twice_is_replaced_in_both_places(path):
    path.write_text("format = 1\n")
    save_calibration(path, CALIBRATION)
    path.write_text(path.read_text() + path.read_text().removeprefix("format = 1\n"))
    again = replace(CALIBRATION, frames=20, thresholds={"shapes": 0.7})
    save_calibration(path, again)
    assert read_profile(path).profile.calibrations == (again, again)


@pytest.mark.parametrize(
    ("line", "home"),
    [
        ("sensitivity = 0.7", "at the top"),
        ('sensitivity = "high"', "at the top"),
        ("before_s = 10", r"under \[clips\]"),
        ("anomaly = 0.2", r"under \[kinds\]"),
        ("tearing = false", r"under \[kinds\]"),
    ],
)
def test_a_setting_added_at_the_very_end_is_shown_its_place_and_not_deleted(path, line, home):
    save_calibration(path, CALIBRATION)
    edited = path.read_text() + line
    path.write_text(edited)
    said = rf"^[^\n]*stands under \[calibration.thresholds\]. It belongs {home}[^\n]*$"
    with pytest.raises(GlitchwatchError, match=said):
        save_calibration(path, CALIBRATION)
    assert path.read_text() == edited
