"""Fuzzes a parser: python -m tests.fuzz protocol|profile FOLDER [libFuzzer's flags]

It needs atheris. FOLDER keeps what the search has learned, and any input that failed.
"""

import os
import sys
from functools import partial
from pathlib import Path

import atheris

LIMITS = "-max_total_time=60", "-timeout=10", "-rss_limit_mb=1024"


def main(name="", folder="", *flags):
    if name not in ("protocol", "profile") or not folder:
        sys.exit(__doc__)
    with atheris.instrument_imports(include=["glitchwatch", "tomllib"]):
        from tests.fuzz import targets
    seeds, check = targets.MESSAGES, targets.check_message
    if name == "profile":
        seeds, check = targets.PROFILES, partial(targets.check_profile, folder=Path(folder))
    (corpus := Path(folder) / name).mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (corpus / str(number)).write_bytes(seed)
    failures = f"-artifact_prefix={Path(folder)}{os.sep}"
    atheris.Setup([sys.argv[0], *LIMITS, failures, *flags, str(corpus)], check)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
