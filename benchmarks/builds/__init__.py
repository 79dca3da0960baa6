"""Good and changed builds of real games, each playing the same tour."""
