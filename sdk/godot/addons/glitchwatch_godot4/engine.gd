# Godot 4's names for what Godot 3 calls otherwise.

const Settings = preload("../glitchwatch/settings.gd")


func now_ns() -> int:
	return Time.get_ticks_usec() * 1000


func unix_time_ms() -> int:
	return int(Time.get_unix_time_from_system() * 1000.0)


func utf8(text: String):
	return text.to_utf8_buffer()


func slice(bytes, start: int, end: int):
	return bytes.slice(start, end)


func parse_json(text: String):
	return JSON.parse_string(text)


func tcp_status(tcp: StreamPeerTCP) -> int:
	tcp.poll()
	return tcp.get_status()


func start_thread(thread: Thread, object: Object, method: String) -> void:
	thread.start(Callable(object, method))


func follow_frames(node: Node, method: String) -> void:
	node.process_mode = Node.PROCESS_MODE_ALWAYS
	var has_render_thread = Settings.project("rendering/driver/threads/thread_model", 1) == 2
	var flags = CONNECT_DEFERRED if has_render_thread else 0
	RenderingServer.frame_post_draw.connect(Callable(node, method), flags)


func camera_3d(viewport: Viewport):
	return viewport.get_camera_3d()


func scene_path(scene: Node) -> String:
	return scene.scene_file_path


func gpu_name() -> String:
	return RenderingServer.get_video_adapter_name()
