@tool
extends EditorPlugin


func _enter_tree() -> void:
	preload("../glitchwatch/settings.gd").declare()
	if not ProjectSettings.has_setting("autoload/Glitchwatch"):
		add_autoload_singleton("Glitchwatch", "res://addons/glitchwatch_godot4/autoload.gd")


func _disable_plugin() -> void:
	remove_autoload_singleton("Glitchwatch")
