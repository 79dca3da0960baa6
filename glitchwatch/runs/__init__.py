"""What `scan`, `daemon` and `soak` share: frames in, saved incidents out."""
