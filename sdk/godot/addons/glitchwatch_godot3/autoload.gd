extends "../glitchwatch/hook.gd"


func _enter_tree() -> void:
	_start(preload("engine.gd").new(), preload("reader.gd"))
