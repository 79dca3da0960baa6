"""Builds the zip for testers on Windows, and prints its path."""

import argparse
import sys
import tempfile
import zipfile
from importlib.metadata import distributions
from pathlib import Path

from windows import launcher, licences, runtime
from windows.tools import BuildError, check_installed

_HERE = Path(__file__).parent


def build(source: Path, out: Path, level: int) -> Path:
    check_installed()
    if not source.exists():
        raise BuildError(f"There is no {source}. Give a wheel, or leave --wheel out.")
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        folder = work / "zip"
        packages = folder / "program" / runtime.PACKAGES
        conda = runtime.assemble(source.resolve(), folder / "program", work)
        launcher.compile_to(folder / "glitchwatch.exe", work)
        licences.collect(packages, conda, folder / "licences", work)
        read_me = (_HERE / "read-me.txt").read_text(encoding="utf-8")
        (folder / "Read me.txt").write_text(read_me, encoding="utf-8", newline="\r\n")
        (ours,) = distributions(name="glitchwatch", path=[str(packages)])
        return _pack(folder, out / f"glitchwatch-{ours.version}-windows.zip", level)


def _pack(folder: Path, to: Path, level: int) -> Path:
    draft = to.with_suffix(".part")
    with zipfile.ZipFile(
        draft, "w", zipfile.ZIP_DEFLATED, compresslevel=level, strict_timestamps=False
    ) as archive:
        for file in sorted(folder.rglob("*")):
            if file.is_file():
                archive.write(file, file.relative_to(folder))
    return draft.replace(to)


def main() -> None:
    parser = argparse.ArgumentParser("scripts/build-windows-zip", description=__doc__)
    add, checkout = parser.add_argument, _HERE.parent
    add("--wheel", type=Path, default=checkout, help="glitchwatch's wheel (default: the checkout)")
    add("--out", type=Path, default=checkout / "dist", help="the zip's folder (default: dist)")
    add("--level", type=int, choices=range(10), default=9, help="of compression (default: 9)")
    given = parser.parse_args()
    try:
        print(build(given.wheel, given.out, given.level))
    except (BuildError, OSError) as error:
        sys.exit(f"The zip cannot be built: {error}")


if __name__ == "__main__":
    main()
