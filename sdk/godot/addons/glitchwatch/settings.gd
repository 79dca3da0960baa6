# The add-on's entries in the project's settings.

const DEFAULTS = {
	"address": "tcp://127.0.0.1:5757",
	"max_fps": 30,
	"in_release_builds": false,
}

const _SECTION = "glitchwatch/config/"


# Makes them show in the editor. One left at its default is not saved in project.godot.
static func declare() -> void:
	for key in DEFAULTS:
		if not ProjectSettings.has_setting(_SECTION + key):
			ProjectSettings.set_setting(_SECTION + key, DEFAULTS[key])
		ProjectSettings.set_initial_value(_SECTION + key, DEFAULTS[key])


static func read(key: String):
	return project(_SECTION + key, DEFAULTS[key])


static func project(path: String, fallback):
	return ProjectSettings.get_setting(path) if ProjectSettings.has_setting(path) else fallback


static func address() -> String:
	var given = OS.get_environment("GLITCHWATCH_ADDRESS")
	return given if given else str(read("address"))


static func max_fps() -> float:
	var given = OS.get_environment("GLITCHWATCH_FPS")
	return given.to_float() if given.is_valid_float() else float(read("max_fps"))


static func is_wanted() -> bool:
	if OS.has_feature("web") or OS.has_feature("HTML5"):  # a browser has no sockets
		return false
	var is_allowed = OS.is_debug_build() or OS.has_feature("glitchwatch")
	return (is_allowed or read("in_release_builds")) and address() != "off"


# The host and port, or nothing. Names are not taken, since looking one up can block the exit.
static func endpoint(text: String) -> Array:
	var pieces = text.trim_prefix("tcp://").rsplit(":", true, 1)
	if not text.begins_with("tcp://") or pieces.size() != 2:
		return []
	var host = pieces[0].trim_prefix("[").trim_suffix("]").replace("localhost", "127.0.0.1")
	var port = pieces[1].to_int()
	var is_port = str(port) == pieces[1] and port > 0 and port < 65536
	return [host, port] if is_port and host.is_valid_ip_address() else []
