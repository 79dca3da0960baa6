# A stream's numbering and its waiting messages, shared by the game's threads and the link's.
#
# A frame takes its place in the queue when it is drawn, with the context of that moment, and gets
# its pixels later. So slow read-back can neither reorder frames nor give one a later context.

const JsonText = preload("json_text.gd")
const Wire = preload("wire.gd")

const _MAX_FRAMES = 6  # being read back, or waiting for the link
const _MAX_BYTES = 32 << 20  # no frame is begun while this much waits
const _MAX_ENTRIES = 64
const _MAX_MARKERS = 256
const _MAX_REPORTS = 32  # different ones of each severity, in one period
const _REPORT_PERIOD_NS = 1000000000
const _MAX_JSON_BYTES = 65536
const _HOLD_NS = 250000000  # how long read-back may hold up a change of state or status
const _LOST_AFTER_FRAMES = 60


# A plainer name could clash with a game's own global class, which Godot does not allow.
class GlitchwatchEntry:
	var type: int
	var sequence: int
	var time_ns: int
	var context = null  # JSON
	var body = null  # JSON; for a frame, its picture once that has come


var dropped = 0

var _engine
var _mutex = Mutex.new()  # never held over I/O
var _queue = []  # frames, and the heartbeats that announce changes
var _markers = []
var _reports = []  # markers that are never dropped to make room
var _reported = {}  # this period's titles, by severity
var _period_ends_ns = 0
var _sequence = 0
var _withdrawn = 0  # frames whose numbers have passed to later ones
var _takes_frames = false
var _members = {}
var _context = '{"values":{}}'
var _status = ["live", ""]
var _told_status = _status


func _init(engine):
	_engine = engine


# A ticket for `finish_frame`, or null if this frame is dropped.
func begin_frame():
	_mutex.lock()
	if _is_reading_back() and _sequence - _queue[0].sequence > _LOST_AFTER_FRAMES:
		_drop(_queue[0])
	var ticket = _entry(Wire.FRAME, null) if _takes_frames and _has_room() else null
	if ticket:
		_queue.append(ticket)
	else:
		dropped += 1
	_sequence += 1
	_mutex.unlock()
	return ticket


# A picture of null drops the frame.
func finish_frame(ticket, picture) -> void:
	_mutex.lock()
	if picture:
		ticket.body = picture
	elif _queue.has(ticket):
		_drop(ticket)
	_mutex.unlock()


# False, with nothing changed, if the context would be too large.
func set_context(values: Dictionary) -> bool:
	_mutex.lock()
	var members = _members.duplicate()
	for key in values:
		if typeof(values[key]) == TYPE_NIL:
			members.erase(str(key))
		else:
			members[str(key)] = JsonText.of(values[key])
	var context = '{"values":' + JsonText.object(members) + "}"
	var fits = _fits(context)
	if fits:
		var is_news = members.get("game_state", "") != _members.get("game_state", "")
		_members = members
		_context = context
		if is_news:
			_announce()
	_mutex.unlock()
	return fits


# False if it is too large.
func mark(name: String, data: Dictionary) -> bool:
	var json = JsonText.object({"name": JsonText.of(name), "data": JsonText.of(data, 0)})
	if not _fits(json):
		return false
	_mutex.lock()
	var marker = _entry(Wire.MARKER, json)
	marker.sequence -= _withdrawn
	marker.context = null
	_markers.append(marker)
	if _markers.size() > _MAX_MARKERS:
		_markers.pop_front()
	_mutex.unlock()
	return true


# A repeat, or one too many, is dropped. A period lasts until its reports have gone.
func report(title: String, severity: String) -> void:
	_mutex.lock()
	if _reports.size() == 0 and _engine.now_ns() >= _period_ends_ns:
		_reported.clear()
		_period_ends_ns = _engine.now_ns() + _REPORT_PERIOD_NS
	var titles = _reported.get(severity, [])
	if titles.size() < _MAX_REPORTS and not titles.has(title):
		_reported[severity] = titles + [title]
		var json = JsonText.of({"name": title, "data": {"glitchwatch_report": severity}})
		var marker = _entry(Wire.MARKER, json)
		marker.sequence -= _withdrawn
		_reports.append(marker)
	_mutex.unlock()


func has_reports() -> bool:
	_mutex.lock()
	var has_any = _reports.size() > 0
	_mutex.unlock()
	return has_any


func set_status(status: String, detail: String = "") -> void:
	_mutex.lock()
	if status != _status[0] or detail != _status[1]:
		_status = [status, detail]
		_announce()
	_mutex.unlock()


# Without a daemon, frames are dropped, waiting ones included. Markers wait for the next daemon.
func set_taking(takes_frames: bool) -> void:
	_mutex.lock()
	_takes_frames = takes_frames
	for entry in _queue:
		dropped += int(entry.type == Wire.FRAME)
	_queue.clear()
	_told_status = _status
	_mutex.unlock()


# The next message that can go, or null. When `closing`, read-back is not waited for.
func take(closing: bool):
	_mutex.lock()
	while _is_reading_back() and (closing or _is_holding_up_news()):
		_queue.pop_front()
		_withdrawn += 1
	var entry = _reports.pop_front() if _is_report_next() else _markers.pop_front()
	if not entry and _queue.size() and not _is_reading_back():
		entry = _queue.pop_front()
		entry.sequence -= _withdrawn
		if entry.type == Wire.HEARTBEAT:
			_told_status = entry.body
			entry.body = _heartbeat_json()
	_mutex.unlock()
	return entry


# It speaks for the head of the queue. Counting frames that have not gone would make a hang look
# like drops, and running ahead of a backlog would make a slow daemon see a freeze.
func heartbeat():
	_mutex.lock()
	var entry = _entry(Wire.HEARTBEAT, _heartbeat_json())
	if _queue.size():
		entry.sequence = _queue[0].sequence
		entry.context = _queue[0].context
		if not _is_reading_back():
			entry.time_ns = _queue[0].time_ns
	entry.sequence -= _withdrawn
	_mutex.unlock()
	return entry


func goodbye():
	_mutex.lock()
	var entry = _entry(Wire.GOODBYE, JsonText.of({"dropped": dropped}))
	entry.sequence -= _withdrawn
	_mutex.unlock()
	return entry


func _entry(type: int, body):
	var entry = GlitchwatchEntry.new()
	entry.type = type
	entry.sequence = _sequence
	entry.time_ns = _engine.now_ns()
	entry.context = _context
	entry.body = body
	return entry


func _announce() -> void:
	if _queue.size() >= _MAX_ENTRIES and _queue.back().type == Wire.HEARTBEAT:
		_queue.pop_back()
	if _takes_frames:
		_queue.append(_entry(Wire.HEARTBEAT, _status))


func _heartbeat_json() -> String:
	return JsonText.of({"dropped": dropped, "status": _told_status[0], "detail": _told_status[1]})


func _drop(ticket) -> void:
	_queue.erase(ticket)
	dropped += 1


func _has_room() -> bool:
	var frames = 0
	var size_bytes = 0
	for entry in _queue:
		if entry.type == Wire.FRAME:
			frames += 1
			size_bytes += entry.body.pixels.size() if entry.body else 0
	return frames < _MAX_FRAMES and size_bytes < _MAX_BYTES


func _is_report_next() -> bool:
	if _reports.size() == 0:
		return false
	return _markers.size() == 0 or _reports[0].time_ns < _markers[0].time_ns


func _is_reading_back() -> bool:
	return _queue.size() > 0 and typeof(_queue[0].body) == TYPE_NIL


# A game that says "loading" and then blocks will not finish its read-back until afterwards.
func _is_holding_up_news() -> bool:
	if _engine.now_ns() - _queue[0].time_ns > _HOLD_NS:
		for entry in _queue:
			if entry.type == Wire.HEARTBEAT:
				return true
	return false


func _fits(json: String) -> bool:
	return json.length() * 4 <= _MAX_JSON_BYTES or _engine.utf8(json).size() <= _MAX_JSON_BYTES
