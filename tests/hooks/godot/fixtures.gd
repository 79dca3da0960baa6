# Encodes or reads each of the protocol's examples, and prints the result.
extends SceneTree

const JsonText = preload("addons/glitchwatch/json_text.gd")
const Wire = preload("addons/glitchwatch/wire.gd")
const TYPES = ["", "hello", "welcome", "refusal", "frame", "context", "marker", "heartbeat", "goodbye"]


func _init():
	var file = File.new()
	file.open(OS.get_environment("FIXTURES"), File.READ)
	var fixtures = parse_json(file.get_as_text())
	var wire = Wire.new(preload("addons/glitchwatch_godot3/engine.gd").new(), _bytes(fixtures.stream_id))
	for example in fixtures.examples:
		var fields = example.fields
		var type = TYPES.find(example.type)
		var sequence = fields.sequence
		var time_ns = fields.time_ns
		fields.erase("sequence")
		fields.erase("time_ns")
		var parts = [_bytes(example.parts[0]), _bytes(example.parts[1])]
		if type in [Wire.WELCOME, Wire.REFUSAL]:
			print("fixture|", example.name, "|", to_json(wire.read(parts)))
			continue
		if type == Wire.FRAME:
			fields["pixels"] = parts[1]
			fields["format"] = fields.pixel_format
			parts = wire.frame(sequence, time_ns, fields)
		else:
			parts = wire.message(type, sequence, time_ns, JsonText.of(fields))
		print("fixture|", example.name, "|", parts[0].hex_encode(), " ", parts[1].hex_encode())
	quit()


func _bytes(hex):
	var bytes = PoolByteArray()
	for at in range(0, hex.length(), 2):
		bytes.append(("0x" + hex.substr(at, 2)).hex_to_int())
	return bytes
