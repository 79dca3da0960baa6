# Godot 3's names for what Godot 4 calls otherwise.

const Settings = preload("../glitchwatch/settings.gd")


func now_ns() -> int:
	return OS.get_ticks_usec() * 1000


func unix_time_ms() -> int:
	return OS.get_system_time_msecs()


func utf8(text: String):
	return text.to_utf8()


func slice(bytes, start: int, end: int):
	return bytes.subarray(start, end - 1) if start < end else PoolByteArray()


func parse_json(text: String):
	return JSON.parse(text).result


func tcp_status(tcp: StreamPeerTCP) -> int:
	return tcp.get_status()


func start_thread(thread: Thread, object: Object, method: String) -> void:
	thread.start(object, method)


func follow_frames(node: Node, method: String) -> void:
	node.pause_mode = Node.PAUSE_MODE_PROCESS
	var has_render_thread = Settings.project("rendering/threads/thread_model", 1) == 2
	var flags = CONNECT_DEFERRED if has_render_thread else 0
	VisualServer.connect("frame_post_draw", node, method, [], flags)


func camera_3d(viewport: Viewport):
	return viewport.get_camera()


func scene_path(scene: Node) -> String:
	return scene.filename


func gpu_name() -> String:
	return VisualServer.get_video_adapter_name()
