"""A model is one ONNX file that carries its own description. docs/training.md has the format."""

import json
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from glitchwatch.core.errors import GlitchwatchError

FORMAT = 1
METADATA_KEY = "glitchwatch"
OPSET = 18
IR_VERSION = 10  # ONNX Runtime 1.24, DirectML's last, refuses much newer ones
SHIPPED = Path(__file__).parents[1] / "models"


class ModelInfo(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: int = FORMAT
    name: str
    version: str
    front_end: str
    kinds: tuple[str, ...] = Field(min_length=1)
    threshold: float = Field(ge=0, le=1)  # a combiner score at or above this is a glitch
    games: tuple[str, ...] = ()  # every game that fitted weights or chose a threshold
    # Names what computes the outputs `features_middle` and `features_deep`, if there are any.
    # A pair network suits every model that has the same name here.
    features: str = ""
    # Each kind's vote in the combiner is gain * logit(specialist) + offset, and 0 is the threshold.
    gains: tuple[float, ...] = ()
    offsets: tuple[float, ...] = ()


def find_model(name_or_file: str | Path) -> Path:
    shipped = {path.stem: path for path in SHIPPED.glob("*.onnx")}
    if str(name_or_file) in shipped:
        return shipped[str(name_or_file)]
    if Path(name_or_file).is_file():
        return Path(name_or_file)
    raise GlitchwatchError(
        f"There is no model '{name_or_file}'. Give --model one of {', '.join(sorted(shipped))}, "
        "or the path of an .onnx file made by `glitchwatch train`."
    )


def parse_info(metadata: dict[str, str], path: Path) -> ModelInfo:
    try:
        fields = json.loads(metadata[METADATA_KEY])
        if fields["format"] > FORMAT:
            raise GlitchwatchError(
                f"{path} is in model format {fields['format']}, and this glitchwatch reads up to "
                f"{FORMAT}. Upgrade glitchwatch."
            )
        return ModelInfo.model_validate(fields)
    except (KeyError, TypeError, ValueError, ValidationError) as error:
        raise GlitchwatchError(
            f"{path} is an ONNX file without a valid glitchwatch description. "
            "Use a model made by `glitchwatch train`."
        ) from error
