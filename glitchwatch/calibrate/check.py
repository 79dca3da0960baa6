"""What `glitchwatch profile` does: checks a profile, describes it, and draws its preview."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from glitchwatch.calibrate.preview import picture_in, save_preview
from glitchwatch.core.device import Device
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.profiles.file import create_profile, read_profile
from glitchwatch.report.terminal.console import say, warn
from glitchwatch.runs.calibration import sample_of
from glitchwatch.runs.loading import load_model
from glitchwatch.runs.model import LoadedModel


def check_profile(file: Path, on: Path | None, new: bool, model: str) -> None:
    """`on` is a screenshot or a video to draw on. With `new`, the file is made first."""
    picture = picture_in(on) if on else None
    if new:
        if file.exists():
            raise GlitchwatchError(f"{file} exists already. Leave out --new, or name another file.")
        create_profile(file)
    read = read_profile(file)
    loaded = load_model(model, Device.CPU, file)
    for caveat in loaded.caveats:
        warn(caveat)
    say(f"{file} is valid.")
    for line in _settings(loaded):
        say(f"  {line}")
    picture = sample_of(read) if picture is None else picture
    hint = " To draw it on the game, add --on SCREENSHOT." if picture is None else ""
    say(f"The preview is {save_preview(read, picture)}.{hint}")


def _settings(model: LoadedModel) -> Iterator[str]:
    profile = model.profile
    by_kind = "".join(f", {kind} {level:g}" for kind, level in profile.sensitivity_by_kind.items())
    yield f"Sensitivity: {profile.sensitivity:g}{by_kind}"
    yield f"Kinds off: {', '.join(sorted(profile.kinds_off)) or 'none'}"
    for number, region in enumerate(profile.ignored, 1):
        yield f"Ignored region {number}: {list(region.box)} {region.name}".rstrip()
    yield f"Clips: from {profile.clips.before_s:g} s before to {profile.clips.after_s:g} s after"
    for each in profile.calibrations:
        yield f"Calibrated for {each.model} ({each.sha256[:8]}) on {each.frames} frames"
    if kinds := Counter(example.kind for example in model.intended):
        yield f"Intended: {', '.join(f'{n} {kind}' for kind, n in kinds.items())}"
    if not profile.calibrations:
        yield "Not calibrated"
