"""What can be told from every frame of a stream, at the cost of one thumbnail."""
