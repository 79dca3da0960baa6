"""Sources of frames, and the agent that sends a screen to the daemon."""
