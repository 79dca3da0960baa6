"""`evaluate --calibrate`: calibrates on part of each game, and tests on the rest."""
