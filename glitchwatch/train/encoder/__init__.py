"""The second paper: features that do not tell which game they came from."""
