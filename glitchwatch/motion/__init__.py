"""What the detectors share of each frame: small copies, and how they differ from the last."""
