"""What `calibrate` has learned of one game, as the detectors use it."""
