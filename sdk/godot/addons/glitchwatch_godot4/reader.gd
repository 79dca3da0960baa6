# Reads the window's picture back from the GPU: without waiting for it where the engine can, which
# is from 4.4 on, with the Forward+ and Mobile renderers.

const Wire = preload("../glitchwatch/wire.gd")

const _FORMATS = {
	RenderingDevice.DATA_FORMAT_R8G8B8A8_UNORM: Wire.RGBA,
	RenderingDevice.DATA_FORMAT_R16G16B16A16_SFLOAT: Wire.RGBA16F,
}

var _outbox
var _window: Viewport
var _device = RenderingServer.get_rendering_device()  # null with the Compatibility renderer
var _is_asynchronous = false


func _init(hook: Node, outbox):
	_outbox = outbox
	_window = hook.get_viewport()
	_is_asynchronous = _device != null and _device.has_method("texture_get_data_async")


# Why no frame can be read, if none can.
func obstacle() -> String:
	return "the window draws to a headset, which cannot be read" if _window.use_xr else ""


func read(ticket) -> void:
	if _is_asynchronous:
		RenderingServer.call_on_render_thread(_request.bind(ticket, _window.get_viewport_rid()))
	else:
		_read_now(ticket)


func poll() -> void:
	pass  # the engine calls back


# This and `_deliver` run on the render thread.
func _request(ticket, viewport: RID) -> void:
	var texture = RenderingServer.viewport_get_texture(viewport)
	var source = RenderingServer.texture_get_rd_texture(texture)
	if not source.is_valid():
		_outbox.finish_frame(ticket, null)
		return
	var layout = _device.texture_get_format(source)
	if _FORMATS.has(layout.format):
		var size = Vector2i(layout.width, layout.height)
		var deliver = _deliver.bind(ticket, size, _FORMATS[layout.format])
		if _device.texture_get_data_async(source, 0, deliver) == OK:
			return
	_is_asynchronous = false
	_outbox.finish_frame(ticket, null)


func _read_now(ticket) -> void:
	var image = _window.get_texture().get_image()
	if image == null or image.is_empty():
		_outbox.finish_frame(ticket, null)
		return
	var format = Wire.RGB if image.get_format() == Image.FORMAT_RGB8 else Wire.RGBA
	if _device != null and _window.use_hdr_2d:  # the picture is then in linear light
		format = Wire.RGBA16F
		image.convert(Image.FORMAT_RGBAH)
	elif format == Wire.RGBA:
		image.convert(Image.FORMAT_RGBA8)
	_deliver(image.get_data(), ticket, image.get_size(), format)


func _deliver(pixels: PackedByteArray, ticket, size: Vector2i, format: int) -> void:
	var stride = size.x * {Wire.RGB: 3, Wire.RGBA: 4, Wire.RGBA16F: 8}[format]
	var picture = {
		"pixels": pixels,
		"width": size.x,
		"height": size.y,
		"stride": stride,
		"format": format,
		"bottom_up": false,
	}
	var is_whole = pixels.size() == stride * size.y
	if _is_asynchronous and not is_whole:  # Direct3D 12 pads its rows
		_is_asynchronous = false
		push_warning("glitchwatch: this renderer's read-back is unusable, so a slower one is used.")
	_outbox.finish_frame(ticket, picture if is_whole else null)
