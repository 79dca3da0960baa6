"""No Godot 4 is packaged for CI. These keep its add-on to what Godot 3's tests have run."""

import re

import pytest
from gdtoolkit.parser import parser

from tests.hooks.rig import REPOSITORY

ADDONS = REPOSITORY / "sdk/godot/addons"
SHARED = sorted(ADDONS.glob("glitchwatch/*.gd"))
THREE, FOUR = ADDONS / "glitchwatch_godot3", ADDONS / "glitchwatch_godot4"

# The engine's names that shared scripts use. Add one only if it means the same in 3.2 and in 4.
IN_BOTH = """
    Array Dictionary Engine Mutex Node OS PI ProjectSettings RandomNumberGenerator StreamPeerBuffer
    StreamPeerTCP String Thread Vector2 Vector3 OK TYPE_ARRAY TYPE_NIL STATUS_CONNECTED
    STATUS_CONNECTING STATUS_NONE affine_inverse append append_array back basis begins_with
    big_endian canvas_transform char clear connect_to_host current_scene data_array delay_msec
    disconnect_from_host duplicate erase get get_available_bytes get_basename get_environment
    get_euler get_file get_partial_data get_process_id get_setting get_string_from_utf8 get_tree
    get_u16 get_u32 get_version_info get_viewport get_visible_rect global_transform has has_feature
    has_setting int is_debug_build is_inf is_instance_valid is_nan is_valid_ip_address keys length
    lock md5_buffer min name new origin paused pop_back pop_front preload push_error push_warning
    put_64 put_data put_partial_data put_u16 put_u32 put_u8 randi randomize range replace rsplit
    seek set_initial_value set_no_delay set_setting size str strip_escapes to_int trim_prefix
    trim_suffix typeof unlock wait_to_finish x y z float is_valid_float to_float substr to_lower
"""
KEYS = "address bottom_up format height pixels stride width"  # of our own dictionaries


def code(*paths):
    """Without strings and comments."""
    text = "\n".join(path.read_text() for path in paths)
    return re.sub(r""""(\\.|[^"\\\n])*"|'[^'\n]*'|#.*""", "", text)


def interface(path):
    return re.findall(r"^func ((?:[a-z]|_init).*):$", code(path), re.M)


@pytest.mark.parametrize("path", [*SHARED, *sorted(FOUR.glob("*.gd"))], ids=lambda path: path.name)
def test_it_is_godot_4_syntax(path):
    assert list(parser.parse(path.read_text()).find_data("func_header"))


def test_shared_scripts_use_only_names_that_both_versions_have():
    ours = code(*SHARED, FOUR / "engine.gd", FOUR / "reader.gd")
    defined = re.findall(r"(?:func|^\t?var|const|class) (\w+)", ours, re.M)
    defined += re.findall(r"\w+", " ".join(re.findall(r"enum \{(.*)\}", ours)))
    used = re.findall(r"\.([A-Za-z_]\w*)|\b(\w+)\(|\b([A-Z]\w*)", code(*SHARED))
    assert set(map("".join, used)) - {*defined, *IN_BOTH.split(), *KEYS.split()} == set()


@pytest.mark.parametrize("name", ["engine.gd", "reader.gd"])
def test_both_versions_offer_the_same_functions(name):
    assert interface(THREE / name) == interface(FOUR / name) != []


@pytest.mark.parametrize("name", ["autoload.gd", "plugin.gd", "plugin.cfg"])
def test_the_rest_differs_only_in_spelling(name):
    text = (FOUR / name).read_text().replace("@tool", "tool").replace("func _dis", "func dis")
    assert text.replace("odot4", "odot3").replace("odot 4", "odot 3") == (THREE / name).read_text()
