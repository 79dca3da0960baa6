"""`calibrate`: learns from clean footage what a game means to do."""
