"""The program that `scan --jobs` and `scan --cluster` start as each worker process."""

from glitchwatch.cli.loading import load_model
from glitchwatch.daemon.archive.worker import serve_parent

if __name__ == "__main__":
    serve_parent(load_model)
