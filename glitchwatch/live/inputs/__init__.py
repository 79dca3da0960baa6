"""Records the tester's keys, mouse and pads, while the game has the focus."""
