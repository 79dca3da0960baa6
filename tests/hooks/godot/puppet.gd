# The game that engine_contract.py describes.
extends Node

var _frame = 0
var _obeyed = 0
var _until_frame = 0
var _camera = Camera.new()
var _ground = ColorRect.new()


func _ready():
	add_child(_camera)
	_camera.cull_mask = 0
	_ground.rect_size = Vector2(4000, 4000)
	add_child(_ground)
	var corner = ColorRect.new()
	corner.color = Color.red
	corner.rect_size = Vector2(8, 8)
	add_child(corner)
	if OS.get_environment("PUPPET_FAILS"):
		Glitchwatch.report("No shaders", "critical")
		get_tree().quit()


func _process(_delta):
	_frame += 1
	_camera.translation = Vector3(_frame, 1.5, -2)
	_ground.color = Color8(64, 128, _frame % 256)
	var orders = _orders()
	if _frame < _until_frame:
		return
	if _until_frame:
		_until_frame = 0
		printerr("did ", _obeyed)
	if _obeyed < orders.size():
		_obeyed += 1
		_until_frame = _frame + 1
		for order in orders[_obeyed - 1].split(" "):
			_obey(order)


func _orders():
	var file = File.new()
	file.open(OS.get_environment("PUPPET_ORDERS"), File.READ)
	return file.get_as_text().split("\n", false)


func _obey(order):
	match order:
		"loading", "playing":
			Glitchwatch.set_state(order)
		"describe":
			var odd = {"text": 'é"\\\n' + char(1), "nan": NAN, "list": [1, true, null, 0.25]}
			Glitchwatch.set_context({"odd": odd, "level": "dock", "gone": 1})
			Glitchwatch.set_context({"gone": null, "scene": "mine"})
		"overfill":
			Glitchwatch.set_context({"level": "x".repeat(70000)})
		"mark":
			Glitchwatch.mark("checkpoint", {"number": 2})
		"report":
			Glitchwatch.set_context({"level": "pit"})
			for _repeat in range(1000):
				Glitchwatch.report("Stuck", "high")
			Glitchwatch.report("é".repeat(70000), 7)
			Glitchwatch.set_context({"level": "dock"})
		"chatter":
			for _repeat in range(300):
				Glitchwatch.mark("step")
		"hang":
			while _orders().size() == _obeyed:
				OS.delay_msec(10)
		"play":
			_until_frame = _frame + 20
		"pause", "unpause":
			get_tree().paused = order == "pause"
		"hide", "show":
			VisualServer.render_loop_enabled = order == "show"
		"resize":
			OS.window_size = Vector2(480, 270)
		"flatten":
			_camera.queue_free()
			_camera = Spatial.new()
			add_child(_camera)
			get_viewport().canvas_transform.origin = Vector2(-100, -50)
		"time":
			_time_hook()
		"quit":
			get_tree().quit()


# Takes the add-on's two calls a frame into its own hands, to time them at 1080p.
func _time_hook():
	_until_frame = 1 << 30
	get_viewport().size = Vector2(1920, 1080)
	Glitchwatch.set_process(false)
	VisualServer.disconnect("frame_post_draw", Glitchwatch, "_on_frame_drawn")
	var script_us = []
	var read_us = []
	while read_us.size() < 15:
		yield(VisualServer, "frame_post_draw")
		OS.delay_msec(33)
		var start_us = OS.get_ticks_usec()
		Glitchwatch._on_frame_drawn()
		script_us.append(OS.get_ticks_usec() - start_us)
		yield(get_tree(), "idle_frame")
		var is_reading = Glitchwatch._reader._copying != null
		start_us = OS.get_ticks_usec()
		Glitchwatch._process(0.0)
		if is_reading or not Glitchwatch.is_watched():
			read_us.append(OS.get_ticks_usec() - start_us)
	script_us.sort()
	read_us.sort()
	printerr("cost: after the draw ", script_us[script_us.size() / 2], " us")
	printerr("cost: reading back ", read_us[7], " us, at least ", read_us[0])
	_until_frame = _frame
