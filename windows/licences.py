"""The zip's `licences` folder: a folder of texts for each part, and an index."""

import re
import shutil
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import Distribution, distributions
from pathlib import Path

from windows.tools import BuildError, CondaPackage, fetch, install_wheels

_HERE = Path(__file__).parent
_LICENCE_FILE = re.compile(r"licen[cs]e|copying|notice|authors|/sboms/", re.IGNORECASE)
_CODE = ".py", ".pyc"


@dataclass(frozen=True, slots=True)
class Part:
    name: str
    version: str
    licence: str
    texts: dict[str, Path]  # by their names in the part's folder
    remarks: Sequence[str] = ()


def collect(packages: Path, conda: Sequence[CondaPackage], to: Path, work: Path) -> None:
    sections = {
        "The models, and the demo's footage": _data(packages / "glitchwatch"),
        "Native libraries whose Python package has no text for them": _libraries(packages, work),
        "Python, and its libraries": [
            Part(one.name, one.version, one.licence, _texts_in(one.texts)) for one in conda
        ],
        "Python packages, with the other native libraries inside them": [
            _wheel(one) for one in distributions(path=[str(packages)])
        ],
    }
    index = [(_HERE / "licences.txt").read_text(encoding="utf-8")]
    for heading, parts in sections.items():
        index += ["", heading, "-" * len(heading)]
        for part in sorted(parts, key=lambda part: part.name.casefold()):
            index.append(f"{part.name} {part.version}".strip() + f": {part.licence}")
            index += [f"    {remark}" for remark in part.remarks]
            for name, text in part.texts.items():
                (to / part.name).mkdir(parents=True, exist_ok=True)
                shutil.copyfile(text, to / part.name / name)
    (to / "Read me.txt").write_text("\n".join(index) + "\n", encoding="utf-8", newline="\r\n")


def _data(package: Path) -> list[Part]:
    docs = _HERE.parent / "docs"
    texts = [package / "detectors/models/LICENSE-backbone.txt"]
    texts += [docs / "model-card.md", docs / "credits.md"]
    backbones = "MIT, on backbones under Apache-2.0 (ResNet-18 of timm, and Meta's DINOv2)"
    footage = package / "demo/footage/LICENSE.txt"
    return [
        Part("models", "", backbones, {text.name: text for text in texts}),
        Part("Freedoom", "", "BSD-3-Clause", {footage.name: footage}),
    ]


def _libraries(packages: Path, work: Path) -> Iterator[Part]:
    entries = tomllib.loads((_HERE / "libraries.toml").read_text(encoding="utf-8"))
    files = {
        name: sorted(file for pattern in entry["files"] for file in packages.glob(pattern))
        for name, entry in entries.items()
    }
    unknown = set(packages.glob("av.libs/*.dll")).difference(*files.values())
    if wrong := [file.name for file in unknown] + [name for name in files if not files[name]]:
        raise BuildError(
            f"windows/libraries.toml does not match the wheels in: {', '.join(sorted(wrong))}."
            " Look up their licences, and correct it."
        )
    wanted = [entry["conda"] for entry in entries.values() if "conda" in entry]
    conda = fetch(work / "licence-texts", wanted, "--no-deps")
    for name, entry in entries.items():
        texts = {f"{Path(text).name}.txt": Path(text) for text in entry.get("texts", ())}
        texts |= _texts_in(conda[entry["conda"]].texts) if "conda" in entry else {}
        if wheel := entry.get("wheel"):
            install_wheels(work / name, wheel["python"], "--no-deps", wheel["name"])
            texts |= {file.name: file for file in (work / name).glob(wheel["texts"])}
        if not texts:
            raise BuildError(f"No licence text was found for {name}. See windows/libraries.toml.")
        remarks = [f"In: {file.relative_to(packages)}" for file in files[name]]
        for key, label in (
            ("source", "Source"),
            ("text_at", "This release's text is not here, but in"),
        ):
            remarks += [f"{label}: {entry[key]}"] if key in entry else []
        yield Part(name, entry.get("version", ""), entry["licence"], texts, remarks)


def _wheel(wheel: Distribution) -> Part:
    texts = {}
    for file in wheel.files or ():
        path = Path(str(file.locate()))
        is_data = file.parts[0] == "glitchwatch"
        is_text = _LICENCE_FILE.search(str(file)) and path.suffix not in _CODE
        if is_text and path.is_file() and not is_data:
            texts["-".join([part for part in file.parts[1:] if part != "licenses"][-3:])] = path
    if not texts:
        raise BuildError(f"{wheel.name} has no licence text. Pin a release that has one.")
    fields = wheel.metadata.json
    stated = str(fields.get("license_expression") or fields.get("license") or "")
    is_a_name = 0 < len(stated) < 80 and "\n" not in stated
    return Part(wheel.name, wheel.version, stated if is_a_name else "see its folder", texts)


def _texts_in(folder: Path) -> dict[str, Path]:
    return {file.name: file for file in folder.rglob("*") if file.is_file()}
