"""`glitchwatch app`: a window for testers, in front of `watch` and `report --serve`."""
