"""The program that `scan --jobs` and `scan --cluster` start as each worker process."""

from glitchwatch.runs.loading import load_model
from glitchwatch.scanning.archive.worker import serve_parent

if __name__ == "__main__":
    serve_parent(load_model)
