# The thread that carries an outbox to the daemon, whenever there is one. It never calls into the
# scene tree, so its heartbeats go on while the game hangs.

const Connection = preload("connection.gd")
const JsonText = preload("json_text.gd")
const Wire = preload("wire.gd")

const _HEARTBEAT_NS = 250000000
const _RECONNECT_NS = 500000000
const _GREET_AGAIN_NS = 1000000000
const _CLOSE_NS = 400000000
# GDScript cannot wait on a socket, nor on a semaphore with a time limit.
const _SENDING_MS = 1
const _IDLE_MS = 5
const _ABSENT_MS = 50

var is_welcomed = false

var _engine
var _outbox
var _wire
var _hello: String
var _host: String
var _port: int
var _thread = Thread.new()
var _is_closing = false
var _connection = null
var _sent_context = ""
var _warning = ""
var _connect_at_ns = 0
var _greet_at_ns = 0
var _beat_at_ns = 0


func _init(engine, outbox, hello: Dictionary, host: String, port: int):
	_engine = engine
	_outbox = outbox
	_hello = JsonText.of(hello)
	_host = host
	_port = port
	# Godot 3 seeds its generator from the time since launch, which two games may share.
	var random = RandomNumberGenerator.new()
	random.randomize()
	var unique = str([random.randi(), OS.get_process_id(), engine.unix_time_ms()])
	_wire = Wire.new(engine, unique.md5_buffer())
	engine.start_thread(_thread, self, "_run")


# Sends what is waiting and a goodbye. It takes half a second at most.
func close() -> void:
	_is_closing = true
	_thread.wait_to_finish()


func _run(_unused = null) -> void:
	while not _is_closing:
		OS.delay_msec(_step())
	var deadline_ns = _engine.now_ns() + _CLOSE_NS
	if _outbox.has_reports():
		_await_welcome(deadline_ns)
	if _connection:
		_say_goodbye(deadline_ns)
		_disconnect()


# Gives the time to rest, in ms.
func _step() -> int:
	var now_ns = _engine.now_ns()
	if not _connection:
		if now_ns < _connect_at_ns:
			return _ABSENT_MS
		_connection = Connection.new(_engine, _wire, _host, _port)
		_greet_at_ns = 0
	_read_replies()
	if _connection.flush() and _connection.is_ready:
		if is_welcomed:
			return _send_next(now_ns)
		if now_ns >= _greet_at_ns:
			_greet_at_ns = now_ns + _GREET_AGAIN_NS
			_connection.send(_wire.message(Wire.HELLO, 0, now_ns, _hello))
	if not _connection.is_open:
		_disconnect()
	return _SENDING_MS if is_welcomed else _IDLE_MS


func _send_next(now_ns: int) -> int:
	if now_ns >= _beat_at_ns:
		_beat_at_ns = now_ns + _HEARTBEAT_NS
		_send(_outbox.heartbeat())
		return 0
	var entry = _outbox.take(false)
	if entry:
		_send(entry)
	return 0 if entry else _IDLE_MS


func _send(entry) -> void:
	if entry.context and entry.context != _sent_context:
		_sent_context = entry.context
		_connection.send(_wire.message(Wire.CONTEXT, entry.sequence, entry.time_ns, entry.context))
	if entry.type == Wire.FRAME:
		_connection.send(_wire.frame(entry.sequence, entry.time_ns, entry.body))
	else:
		_connection.send(_wire.message(entry.type, entry.sequence, entry.time_ns, entry.body))


func _read_replies() -> void:
	for parts in _connection.receive():
		var reply = _wire.read(parts)
		if reply.type == Wire.WELCOME and not is_welcomed:
			_set_welcomed(true)
		elif reply.type == Wire.REFUSAL:
			_take_refusal(str(reply.get("code")), str(reply.get("reason")))


func _take_refusal(code: String, reason: String) -> void:
	if code != "unknown_stream":
		_warn("the daemon refuses: " + reason)
	elif is_welcomed:  # otherwise it answers what was already in flight
		_greet_at_ns = 0
	if code != "bad_message":
		_set_welcomed(false)


func _set_welcomed(welcomed: bool) -> void:
	_outbox.set_taking(welcomed)
	is_welcomed = welcomed
	_sent_context = ""
	_beat_at_ns = 0


# One last attempt, for a game that reports and ends as soon as it has started.
func _await_welcome(deadline_ns: int) -> void:
	_connect_at_ns = 0
	while not is_welcomed and _engine.now_ns() < deadline_ns:
		_step()
		if not _connection:
			return
		OS.delay_msec(_SENDING_MS)


func _say_goodbye(deadline_ns: int) -> void:
	var has_said = false
	while is_welcomed and _connection.is_open:
		_read_replies()  # closing with one unread would discard what is in flight
		if not _connection.flush():
			if _engine.now_ns() > deadline_ns:
				return
			OS.delay_msec(_SENDING_MS)
		elif has_said:
			return
		else:
			var entry = _outbox.take(true)
			has_said = not entry
			_send(entry if entry else _outbox.goodbye())


func _disconnect() -> void:
	if _connection.problem:
		_warn(_connection.problem)
	_connection.close()
	_connection = null
	_connect_at_ns = _engine.now_ns() + _RECONNECT_NS
	_set_welcomed(false)


func _warn(text: String) -> void:
	if text != _warning:
		_warning = text
		push_warning("glitchwatch: " + text)
