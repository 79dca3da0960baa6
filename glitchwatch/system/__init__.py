"""Processes, hotkeys, files and facts of the machine that glitchwatch runs on."""
