# A walk down a lane. The bug is in depot.tscn, which names a wall texture that no longer exists.
extends Spatial

const SPEED = 4.0

export var wall_texture = ""
export var next_scene = ""
export var start_z = 0.0
export var end_z = -16.0

var _camera = Camera.new()


func _ready() -> void:
	_light()
	_build()
	add_child(_camera)
	_walk_to(start_z)
	Glitchwatch.mark("level_started", {"z": start_z})
	Glitchwatch.set_state("playing")


func _process(delta: float) -> void:
	_walk_to(_camera.translation.z - SPEED * min(delta, 0.25))
	if _camera.translation.z > end_z:
		return
	if next_scene:
		Glitchwatch.set_state("loading")
		get_tree().change_scene(next_scene)
	else:
		get_tree().quit()


func _walk_to(z: float) -> void:
	_camera.translation = Vector3(0.5 * sin(z / 3.0), 1.7, z)
	_camera.rotation_degrees.y = 12.0 * sin(z / 5.0)


func _light() -> void:
	_camera.environment = Environment.new()
	_camera.environment.background_mode = Environment.BG_COLOR
	_camera.environment.background_color = Color(0.62, 0.72, 0.82)
	_camera.environment.ambient_light_color = Color(0.6, 0.62, 0.68)
	var sun = DirectionalLight.new()
	sun.rotation_degrees = Vector3(-50, 35, 0)
	add_child(sun)


func _build() -> void:
	var ground = _material("res://example/textures/gravel.tres", Color(0.62, 0.6, 0.5), 16.0)
	var wall = _material(wall_texture, Color(0.95, 0.8, 0.66), 2.0)
	var wood = _material("res://example/textures/timber.tres", Color(0.8, 0.58, 0.36), 1.0)
	_box(Vector3(0, -0.5, -30), Vector3(40, 1, 80), ground)
	for block in range(24):
		var side = 1.0 if block % 2 else -1.0
		var z = -2.6 * block
		var height = 4.0 + 1.2 * (block * 7 % 3)
		_box(Vector3(side * (5.6 + 0.4 * (block % 3)), height / 2, z), Vector3(4, height, 5), wall)
		_box(Vector3(side * 5.4, height, z), Vector3(5, 0.3, 5.1), wood)
		if block % 5 < 3:
			_box(Vector3(side * 2.6, 0.5, z - 1.0), Vector3.ONE, wood).rotate_y(block)


func _box(middle: Vector3, size: Vector3, material: Material) -> Spatial:
	var box = MeshInstance.new()
	box.mesh = CubeMesh.new()
	box.mesh.size = size
	box.material_override = material
	box.translation = middle
	add_child(box)
	return box


func _material(path: String, tint: Color, repeats: float) -> Material:
	var material = SpatialMaterial.new()
	var texture = load(path)
	material.albedo_texture = texture if texture else _placeholder()
	material.albedo_color = tint if texture else Color.white
	material.uv1_scale = Vector3(3, 2, 1) * repeats
	material.flags_vertex_lighting = true
	return material


# What many games show for a texture that fails to load.
func _placeholder() -> Texture:
	var image = Image.new()
	image.create(4, 4, false, Image.FORMAT_RGB8)
	image.lock()
	for cell in range(16):
		image.set_pixel(cell % 4, cell / 4, Color.magenta if (cell + cell / 4) % 2 else Color.black)
	image.unlock()
	var texture = ImageTexture.new()
	texture.create_from_image(image, Texture.FLAG_REPEAT)
	return texture
