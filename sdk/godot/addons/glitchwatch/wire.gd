# The bytes of protocol 1, and of the ZeroMQ framing (ZMTP 3.0) around it.

enum { HELLO = 1, WELCOME, REFUSAL, FRAME, CONTEXT, MARKER, HEARTBEAT, GOODBYE }
enum { RGB = 1, RGBA = 3, RGBA16F = 7 }

const GREETING_BYTES = 64
const MORE = 1
const LONG = 2
const COMMAND = 4

const _HEADER_BYTES = 48
const _FRAME_HEADER_BYTES = 64
const _MAGIC = 0x54574C47  # "GLWT"

var _engine
var _stream_id


func _init(engine, stream_id):
	_engine = engine
	_stream_id = stream_id


func greeting():
	var bytes = StreamPeerBuffer.new()
	bytes.put_u8(0xFF)
	bytes.put_64(0)
	bytes.put_u8(0x7F)
	bytes.put_u16(3)
	bytes.put_data(_engine.utf8("NULL"))
	for _word in range(6):
		bytes.put_64(0)
	return bytes.data_array


func ready_command():
	var bytes = StreamPeerBuffer.new()
	bytes.big_endian = true
	bytes.put_u8(COMMAND)
	bytes.put_u8(28)
	for word in ["READY", "Socket-Type"]:
		bytes.put_u8(word.length())
		bytes.put_data(_engine.utf8(word))
	bytes.put_u32(6)
	bytes.put_data(_engine.utf8("DEALER"))
	return bytes.data_array


# A message is a header and a body.
func message(type: int, sequence: int, time_ns: int, json: String) -> Array:
	return [_header(type, _HEADER_BYTES, sequence, time_ns).data_array, _engine.utf8(json)]


func frame(sequence: int, time_ns: int, picture: Dictionary) -> Array:
	var header = _header(FRAME, _FRAME_HEADER_BYTES, sequence, time_ns)
	header.put_u32(picture.width)
	header.put_u32(picture.height)
	header.put_u32(picture.stride)
	header.put_u16(picture.format)  # and no compression
	header.put_u16(1 if picture.bottom_up else 0)
	return [header.data_array, picture.pixels]


# All that goes ahead of a message's body on the connection.
func lead_in(parts: Array):
	var bytes = StreamPeerBuffer.new()
	bytes.big_endian = true
	bytes.put_u8(MORE | LONG)
	bytes.put_64(parts[0].size())
	bytes.put_data(parts[0])
	bytes.put_u8(LONG)
	bytes.put_64(parts[1].size())
	return bytes.data_array


# Its JSON fields and its `type`, which is 0 if it is not a message of this protocol.
func read(parts: Array) -> Dictionary:
	if parts.size() < 2 or parts[0].size() < _HEADER_BYTES:
		return {"type": 0}
	var header = StreamPeerBuffer.new()
	header.data_array = parts[0]
	if header.get_u32() != _MAGIC:
		return {"type": 0}
	header.seek(8)
	var fields = _engine.parse_json(parts[1].get_string_from_utf8()) if parts[1].size() else {}
	if not (fields is Dictionary):
		fields = {}
	fields["type"] = header.get_u16()
	return fields


func _header(type: int, size_bytes: int, sequence: int, time_ns: int):
	var header = StreamPeerBuffer.new()
	header.put_u32(_MAGIC)
	header.put_u16(1)
	header.put_u16(size_bytes)
	header.put_64(type)  # and six reserved bytes
	header.put_data(_stream_id)
	header.put_64(sequence)
	header.put_64(time_ns)
	return header
