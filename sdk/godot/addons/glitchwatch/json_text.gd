# Writes JSON. The engine's own writer lets through NaN and control characters, either of which
# would cost the whole message, and turns vectors into text.

const _MAX_DEPTH = 14  # of the protocol's 16, the body and its `values` or `data` take two


static func of(value, depth: int = 1) -> String:
	if value is bool:
		return "true" if value else "false"
	if value is int or value is float:
		return "null" if is_nan(value) or is_inf(value) else str(value)
	if value is Vector2:
		return of([value.x, value.y], depth)
	if value is Vector3:
		return of([value.x, value.y, value.z], depth)
	if value is Dictionary or typeof(value) >= TYPE_ARRAY:  # the packed arrays follow TYPE_ARRAY
		return _collection(value, depth) if depth <= _MAX_DEPTH else "null"
	return "null" if typeof(value) == TYPE_NIL else _text(str(value))


# An object whose values are JSON already.
static func object(members: Dictionary) -> String:
	var text = ""
	for key in members:
		text += ("," if text else "") + _text(str(key)) + ":" + members[key]
	return "{" + text + "}"


static func _collection(items, depth: int) -> String:
	if items is Dictionary:
		var members = {}
		for key in items:
			members[key] = of(items[key], depth + 1)
		return object(members)
	var text = ""
	for item in items:
		text += ("," if text else "") + of(item, depth + 1)
	return "[" + text + "]"


static func _text(text: String) -> String:
	var escaped = text.replace("\\", "\\\\").replace('"', '\\"')
	if escaped.strip_escapes() != escaped:
		for code in range(1, 32):
			escaped = escaped.replace(char(code), "\\u%04x" % code)
	return '"' + escaped + '"'
