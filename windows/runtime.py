"""The zip's `program` folder: a Windows Python that holds glitchwatch, and ignores any other."""

import shutil
import zipfile
from pathlib import Path

from windows.tools import CondaPackage, fetch, install_wheels, run

PYTHON = "3.11"
PACKAGES = "Lib/site-packages"

_STEM = "python" + PYTHON.replace(".", "")
# libraries.toml describes the libraries in this release's wheel.
_PYAV = "av==18.1.1"
# Windows 10 has the C runtime (ucrtbase), but not the C++ one.
_BINARIES = (
    *("python.exe", "python3.dll", f"{_STEM}.dll", "zlib.dll", "DLLs/*.pyd"),
    *("vcruntime140.dll", "vcruntime140_1.dll", "msvcp140.dll", "msvcp140_1.dll"),
    *(f"Library/bin/{name}.dll" for name in ("ffi-*", "lib*", "sqlite3", "t*86t", "zlib1")),
)
_UNSHIPPED_CONDA = {"ca-certificates", "packaging", "pip", "setuptools", "tzdata", "ucrt", "vc"}
_UNSHIPPED_CONDA |= {"wheel"}
_UNUSED_STANDARD = "site-packages test idlelib ensurepip lib2to3 turtledemo venv pydoc_data"
_UNUSED = (
    "*_test*.pyd",
    "xxlimited*.pyd",
    "tcl/tcl8.6/tzdata",
    "tcl/tcl8.6/msgs",
    "tcl/tk8.6/demos",
    "tcl/tk8.6/images",
)
_UNUSED_IN_PACKAGES = (
    *("bin", "share", ".lock", "*.dist-info/direct_url.json"),
    *("**/*.pyi", "**/*.pxd", "**/*.pyx", "dxcam/**/*.c"),
    *("numpy/**/tests", "numpy/f2py", "numpy/_core/include", "numpy/**/*.lib", "comtypes/test"),
    "cv2/opencv_videoio_ffmpeg*.dll",  # a second FFmpeg; all video goes through PyAV
    "cv2/data",
    "onnxruntime/capi/onnxruntime.dll",  # for C programs; the Python module holds its own copy
    # ONNX Runtime's tools for changing models, and what only they import.
    *("onnxruntime/transformers", "onnxruntime/tools", "onnxruntime/quantization"),
    *("sympy*", "isympy.py", "mpmath*"),
)


def assemble(source: Path, program: Path, work: Path) -> list[CondaPackage]:
    """`source` is a wheel or a checkout. Gives the conda packages that files were taken from."""
    conda = work / "windows-python"
    packages = fetch(conda, [f"python={PYTHON}"], "--platform", "win-64")
    program.mkdir(parents=True)
    for pattern in _BINARIES:  # side by side, so that Windows needs no PATH to find them
        for file in conda.glob(pattern):
            shutil.copy(file, program)
    for name in "tcl8.6", "tk8.6", "tcl8":
        shutil.copytree(conda / "Library/lib" / name, program / "tcl" / name)
    install_wheels(program / PACKAGES, PYTHON, source, _PYAV)
    _remove(program, _UNUSED)
    _remove(program / PACKAGES, _UNUSED_IN_PACKAGES)
    _remove(conda / "Lib", (*_UNUSED_STANDARD.split(), "**/__pycache__"))
    _compile(conda / "Lib", program, work)
    # With this file, Python ignores PYTHONPATH, PYTHONHOME, the registry and the user's packages.
    (program / f"{_STEM}._pth").write_text(f"{_STEM}.zip\n.\n{PACKAGES}\n")
    return [package for name, package in packages.items() if name not in _UNSHIPPED_CONDA]


def _compile(standard: Path, program: Path, work: Path) -> None:
    """Python could not keep bytecode in a read-only folder, and every start would be slow."""
    fetch(work / "python", [f"python={PYTHON}"])
    # By hash, since unpacking changes the files' times.
    flags = "-q", "-j0", "--invalidation-mode", "checked-hash"
    compile_all = work / "python/bin/python", "-I", "-m", "compileall", *flags
    run(*compile_all, "-s", program, program / PACKAGES)
    run(*compile_all, "-b", "-s", standard, standard)
    with zipfile.ZipFile(program / f"{_STEM}.zip", "w") as archive:  # one file unpacks faster
        for file in sorted(standard.rglob("*.pyc")):
            archive.write(file, file.relative_to(standard))


def _remove(folder: Path, patterns: tuple[str, ...]) -> None:
    for pattern in patterns:
        for path in list(folder.glob(pattern)):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
