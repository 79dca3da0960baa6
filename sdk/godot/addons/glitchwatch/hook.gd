# The `Glitchwatch` autoload, less what differs between Godot 3 and 4.
#
# Every script in this folder runs unchanged on both, so it may use only the syntax and the names
# that they share. The rest is reached through `engine.gd` and `reader.gd` in each one's folder.
extends Node

const Link = preload("link.gd")
const Outbox = preload("outbox.gd")
const Settings = preload("settings.gd")

const VERSION = "0.1.0"

# Without this slack, a 60 Hz game capped at 30 would send every second or third frame by chance.
const _CAP_SLACK = 0.9
const _UNDRAWN_STEPS = 5
const _UNDRAWN_NS = 250000000
const _SEVERITIES = ["low", "medium", "high", "critical"]
const _MAX_TITLE_LENGTH = 2000
const _TOO_LARGE = "glitchwatch: %s is over 64 KiB as JSON, and was not sent. Make it smaller."

var _engine
var _reader = null  # these three are null while the add-on is off
var _outbox = null
var _link = null
var _interval_ns = 0
var _captured_at_ns = 0
var _drawn_at_ns = 0
var _undrawn_steps = 0
var _own_keys = {}  # that the game has set, which the add-on then leaves alone


# Other keys keep their values; null removes a key.
func set_context(values: Dictionary) -> void:
	if not _outbox:
		return
	if not _outbox.set_context(values):
		push_error(_TOO_LARGE % "the context")
		return
	for key in ["scene", "camera", "camera_rotation", "game_state"]:
		if values.has(key):
			_own_keys[key] = typeof(values[key]) != TYPE_NIL


# "loading", "menu", "cutscene", "paused" or "playing".
func set_state(state: String) -> void:
	if state in ["loading", "menu", "cutscene", "paused", "playing"]:
		set_context({"game_state": null if state == "playing" else state})
	else:
		push_error("glitchwatch: use loading, menu, cutscene, paused or playing, not " + state)


func mark(event: String, data: Dictionary = {}) -> void:
	if _outbox and not _outbox.mark(event, data):
		push_error(_TOO_LARGE % "a marker")


# Raises an incident, with a clip of this moment. Reports with one title are one issue.
# The game is already in trouble, so nothing is refused: an unknown severity counts as "medium".
func report(title, severity = "medium") -> void:
	if _outbox:
		var level = str(severity).to_lower()
		var kept = str(title).substr(0, _MAX_TITLE_LENGTH)
		_outbox.report(kept, level if level in _SEVERITIES else "medium")


# Whether a daemon is taking the game's frames.
func is_watched() -> bool:
	return _link != null and _link.is_welcomed


func _start(engine, reader_script) -> void:
	if not Settings.is_wanted():
		return
	var endpoint = Settings.endpoint(Settings.address())
	if endpoint.size() == 0:
		var example = Settings.DEFAULTS.address
		push_error("glitchwatch: %s is not an address like %s" % [Settings.address(), example])
		return
	var max_fps = Settings.max_fps()
	_interval_ns = int(_CAP_SLACK * 1e9 / max_fps) if max_fps > 0 else 0
	_engine = engine
	_outbox = Outbox.new(engine)
	_reader = reader_script.new(self, _outbox)
	_link = Link.new(engine, _outbox, _hello(), endpoint[0], endpoint[1])
	process_priority = 1 << 30  # last, which leaves the GPU the longest to finish
	engine.follow_frames(self, "_on_frame_drawn")


func _exit_tree() -> void:
	if _link:
		_link.close()
		_link = null


func _process(_delta: float) -> void:
	if not _link:
		return
	_reader.poll()
	_undrawn_steps += 1
	if _undrawn_steps > _UNDRAWN_STEPS and _engine.now_ns() - _drawn_at_ns > _UNDRAWN_NS:
		_outbox.set_status("hidden", "the game is running but not drawing, as when minimised")


func _on_frame_drawn() -> void:
	_drawn_at_ns = _engine.now_ns()
	_undrawn_steps = 0
	# A frame skipped for the cap gets no number, so the daemon sees a slower game and no drops.
	if not _link or _drawn_at_ns - _captured_at_ns < _interval_ns:
		return
	_captured_at_ns = _drawn_at_ns
	var obstacle = _reader.obstacle()
	_outbox.set_status("down" if obstacle else "live", obstacle)
	if obstacle:
		return
	if _link.is_welcomed:
		_describe_view()
	var ticket = _outbox.begin_frame()
	if ticket:
		_reader.read(ticket)


func _describe_view() -> void:
	var values = {"scene": _scene_name(), "game_state": "paused" if get_tree().paused else null}
	var viewport = get_viewport()
	var camera = _engine.camera_3d(viewport)
	if camera:
		values["camera"] = camera.global_transform.origin
		values["camera_rotation"] = camera.global_transform.basis.get_euler() * (180.0 / PI)
	else:
		var middle = viewport.get_visible_rect().size / 2.0
		values["camera"] = viewport.canvas_transform.affine_inverse() * middle
		values["camera_rotation"] = null
	for key in _own_keys.keys():
		if _own_keys[key]:
			values.erase(key)
	_outbox.set_context(values)


# The file's name, since many scenes' roots are called "Main" or "Node3D".
func _scene_name():
	var scene = get_tree().current_scene
	if not is_instance_valid(scene):
		return null
	var path = _engine.scene_path(scene)
	return path.get_file().get_basename() if path else str(scene.name)


func _hello() -> Dictionary:
	return {
		"game": str(Settings.project("application/config/name", "")),
		"build": str(Settings.project("application/config/version", "")),
		"sdk": "godot %s on %s" % [VERSION, Engine.get_version_info()["string"]],
		"system": {"gpu": _engine.gpu_name()},
	}
