# One TCP connection to the daemon, speaking ZMTP 3.0. Nothing here waits.

const Wire = preload("wire.gd")

const _CHUNK_BYTES = 256 << 10
const _MAX_REPLY_BYTES = 1 << 20

var is_open = true
var is_ready = false  # the handshake is done
var problem = ""  # why the other end is of no use, if it answered

var _engine
var _wire
var _tcp = StreamPeerTCP.new()
var _has_connected = false
var _is_greeted = false
var _unsent = []
var _sent_bytes = 0  # of the first of those
var _unread = StreamPeerBuffer.new().data_array
var _parts = []


func _init(engine, wire, host: String, port: int):
	_engine = engine
	_wire = wire
	_unsent.append(wire.greeting())
	is_open = _tcp.connect_to_host(host, port) == OK


func close() -> void:
	_tcp.disconnect_from_host()
	is_open = false


func send(parts: Array) -> void:
	_unsent.append(_wire.lead_in(parts))
	_unsent.append(parts[1])


# Writes what the socket will take. True if that was everything.
func flush() -> bool:
	while is_open and _has_connected and _unsent.size():
		var bytes = _unsent[0]
		var end = int(min(bytes.size(), _sent_bytes + _CHUNK_BYTES))
		var result = _tcp.put_partial_data(_engine.slice(bytes, _sent_bytes, end))
		is_open = result[0] == OK
		_sent_bytes += result[1]
		if _sent_bytes < end:
			break
		if end == bytes.size():
			_unsent.pop_front()
			_sent_bytes = 0
	return is_open and _unsent.size() == 0


# The messages that have arrived, each as its parts.
func receive() -> Array:
	var status = _engine.tcp_status(_tcp) if is_open else StreamPeerTCP.STATUS_NONE
	if status != StreamPeerTCP.STATUS_CONNECTED:
		is_open = status == StreamPeerTCP.STATUS_CONNECTING
		return []
	if not _has_connected:
		_has_connected = true
		_tcp.set_no_delay(true)
	var available = _tcp.get_available_bytes()
	if available > 0:
		_unread.append_array(_tcp.get_partial_data(available)[1])
	if not _is_greeted:
		_read_greeting()
	return _read_messages() if _is_greeted else []


func _read_greeting() -> void:
	if _unread.size() and _unread[0] != 0xFF:
		_fail("what answers at this address is not a glitchwatch daemon")
	elif _unread.size() >= Wire.GREETING_BYTES:
		_is_greeted = _take(0, Wire.GREETING_BYTES)[12] == 0x4E  # the N of NULL
		if _is_greeted:
			_unsent.append(_wire.ready_command())
		else:
			_fail("the daemon wants a key; send through `glitchwatch capture --relay`")


func _read_messages() -> Array:
	var messages = []
	while is_open and _unread.size():
		var flags = _unread[0]
		var part = _read_part(9 if flags & Wire.LONG else 2)
		if typeof(part) == TYPE_NIL:
			break
		if flags & Wire.COMMAND:
			is_ready = true
			continue
		if _parts.size() < 2:
			_parts.append(part)
		if not (flags & Wire.MORE):
			messages.append(_parts)
			_parts = []
	return messages


# Null until all of it has come.
func _read_part(start: int):
	if _unread.size() < start:
		return null
	var size_bytes = 0
	for index in range(1, start):
		size_bytes = (size_bytes << 8) | _unread[index]
		if size_bytes > _MAX_REPLY_BYTES:
			_fail("what answers at this address is not a glitchwatch daemon")
			return null
	return _take(start, start + size_bytes) if _unread.size() >= start + size_bytes else null


func _take(start: int, end: int):
	var bytes = _engine.slice(_unread, start, end)
	_unread = _engine.slice(_unread, end, _unread.size())
	return bytes


func _fail(reason: String) -> void:
	problem = reason
	is_open = false
