# Reads the window's picture back from the GPU.
#
# Godot 3 has only a blocking read. So a frame is copied on the GPU at the start of the next, and
# that copy is read a frame later again, when the GPU should be done with it. The copy also has 8
# bits a channel, where the window may have 16.

const Wire = preload("../glitchwatch/wire.gd")

const _COPY_SHADER = "shader_type canvas_item; render_mode blend_disabled, unshaded;"

var _outbox
var _window: Viewport
var _copy = Viewport.new()
var _canvas = TextureRect.new()
var _drawn = []  # tickets whose picture is still the window's
var _copying = null
var _copying_at_frame = 0
var _target_kind = 0


func _init(hook: Node, outbox):
	_outbox = outbox
	_window = hook.get_viewport()
	_copy.usage = Viewport.USAGE_2D_NO_SAMPLING
	_copy.transparent_bg = true  # an opaque target may have 10 bits, which are slow to read
	_copy.gui_disable_input = true
	_copy.render_target_update_mode = Viewport.UPDATE_DISABLED
	_canvas.texture = _window.get_texture()
	_canvas.expand = true
	_canvas.material = ShaderMaterial.new()
	_canvas.material.shader = Shader.new()
	_canvas.material.shader.code = _COPY_SHADER
	_copy.add_child(_canvas)
	hook.add_child(_copy)


# Why no frame can be read, if none can.
func obstacle() -> String:
	if _window.render_direct_to_screen:
		return "the window's render_direct_to_screen leaves no picture to read; switch it off"
	return ""


func read(ticket) -> void:
	_check_target()
	_drawn.append(ticket)


func poll() -> void:
	if not _copying and _drawn.empty():
		return
	_check_target()
	if _copying and Engine.get_frames_drawn() > _copying_at_frame:
		_outbox.finish_frame(_copying, _picture(_copy.get_texture().get_data()))
		_copying = null
	if not _copying and not _drawn.empty():
		_copying = _drawn.pop_back()
		_copying_at_frame = Engine.get_frames_drawn()
		_copy.size = _window.size
		_canvas.rect_size = _window.size
		_copy.render_target_update_mode = Viewport.UPDATE_ONCE
	_drop_drawn()


# A change to any of these empties the window's picture, and a copy of that would be a false flash.
func _check_target() -> void:
	var kind = hash([_window.size, _window.msaa, _window.hdr, _window.usage, _window.transparent_bg])
	kind += hash([_window.disable_3d, _window.get("fxaa"), _window.get("debanding")])
	if kind != _target_kind:
		_target_kind = kind
		if _copying:
			_drawn.append(_copying)
			_copying = null
		_drop_drawn()


func _drop_drawn() -> void:
	while not _drawn.empty():
		_outbox.finish_frame(_drawn.pop_back(), null)


func _picture(image: Image):
	if not image or image.is_empty():
		return null
	image.convert(Image.FORMAT_RGBA8)
	return {
		"pixels": image.get_data(),
		"width": image.get_width(),
		"height": image.get_height(),
		"stride": image.get_width() * 4,
		"format": Wire.RGBA,
		"bottom_up": false,  # the window is, and copying turns it over
	}
