"""What the small networks that judge cells share: layers, examples on disk, and training."""
