"""`glitchwatch train`: a function for each recipe. Each checks its paths before importing torch."""

import importlib.util
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.text import printable
from glitchwatch.corpus.manifest import MANIFEST, load_corpus
from glitchwatch.detectors.still.model_file import find_model

_TRAIN_EXTRA = ("torch", "sklearn", "onnx", "onnxscript", "safetensors", "huggingface_hub")


def default(
    data: Path,
    out: Path | None,
    work: Path | None,
    seed: int,
    effort: float,
    threshold_pictures: Path | None,
) -> None:
    out, corpus = _out_file(out), load_corpus(data)
    with _making_file(out, work) as work:
        from glitchwatch.train.default.recipe import Settings, train_default

        train_default(corpus, out, work, Settings(seed, effort, threshold_pictures))


def paper(data: Path, out: Path | None, work: Path | None, seed: int, search: bool) -> None:
    out, corpus = _out_file(out), load_corpus(data)
    with _making_file(out, work) as work:
        from glitchwatch.train.paper import train_paper

        train_paper(corpus, out, work, seed=seed, search=search)


def fine_tune(
    data: Path,
    out: Path | None,
    work: Path | None,
    seed: int,
    effort: float,
    base: str,
    confirmed: Sequence[Path],
    dismissed: Sequence[Path],
) -> None:
    out = _out_file(out)
    if find_model(base).resolve() == out.resolve():
        raise GlitchwatchError(f"--out would replace {out}, which --from reads. Give another name.")
    if not data.exists():
        raise GlitchwatchError(f"There is no {data}. Give a video, or a folder of clean footage.")
    if (data / MANIFEST).is_file() and (data / "games").is_dir():
        raise GlitchwatchError(
            f"{data} is a corpus, whose faults would be learned as clean. "
            "With --from, give a folder of one game's clean videos and screenshots."
        )
    with _making_file(out, work) as work:
        from glitchwatch.train.tuning import recipe

        settings = recipe.Settings(base, confirmed, dismissed, seed, effort)
        print(*recipe.fine_tune(data, out, work, settings).lines(), sep="\n")


def change(data: Path, out: Path | None, work: Path | None, seed: int, effort: float) -> None:
    with _making_folder(out := out or Path("change"), work) as work:
        from glitchwatch.train.change.recipe import train_change

        train_change(data, out, work, seed, effort)


def second_stage(
    data: Path,
    out: Path | None,
    work: Path | None,
    seed: int,
    effort: float,
    threshold_pictures: Path | None,
) -> None:
    corpus = load_corpus(data)
    with _making_folder(out := out or Path("second-stage"), work) as work:
        from glitchwatch.train.second_stage.recipe import Settings, train_second_stage

        train_second_stage(corpus, out, work, Settings(seed, effort, threshold_pictures))


def require_train_extra(modules: Iterable[str] = _TRAIN_EXTRA) -> None:
    if missing := [name for name in modules if not importlib.util.find_spec(name)]:
        raise GlitchwatchError(
            f"Training needs {', '.join(missing)}. Install glitchwatch with its `train` extra."
        )


@contextmanager
def resumable(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise GlitchwatchError(
            f"Training stopped at {error.filename or folder}: {error.strerror or error}. "
            "Fix that, and run the same command to resume."
        ) from error
    except KeyboardInterrupt:
        raise GlitchwatchError("Interrupted. Run the same command to resume.") from None


def _out_file(out: Path | None) -> Path:
    require_train_extra()
    out = out or Path("model.onnx")
    if out.is_dir():
        raise GlitchwatchError(f"{out} is a folder. Give --out a file name, such as model.onnx.")
    return out


@contextmanager
def _making_file(out: Path, work: Path | None) -> Iterator[Path]:
    """Gives the work folder."""
    work = work or out.with_name(f"{out.name}.work")
    with resumable(work):
        for folder in (out.parent, work):
            folder.mkdir(parents=True, exist_ok=True)
        yield work
    print(printable(f"Saved {out}. Try it with --model; {work} can be deleted."), file=sys.stderr)


@contextmanager
def _making_folder(out: Path, work: Path | None) -> Iterator[Path]:
    """Gives the work folder."""
    require_train_extra()
    if out.is_file():
        raise GlitchwatchError(f"{out} is a file. This recipe makes two: give --out a folder.")
    work = work or Path(f"{out.resolve()}.work")
    with resumable(work):
        yield work
    print(printable(f"Saved two files in {out}; {work} can be deleted."), file=sys.stderr)
