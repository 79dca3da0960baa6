"""`demo`: a recorded game with painted glitches."""
