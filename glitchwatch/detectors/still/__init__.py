"""Does it look broken? Judges a picture by itself."""
