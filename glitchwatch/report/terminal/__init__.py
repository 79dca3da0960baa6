"""What the commands show on a terminal, or print to a pipe."""
