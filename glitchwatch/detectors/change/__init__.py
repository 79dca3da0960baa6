"""Did it just break? Compares a frame with the frames before and after it."""
