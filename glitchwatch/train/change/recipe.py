"""From takes to the change detector's two files. Each step is kept, so that a run can resume."""

from pathlib import Path

import torch

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.corpus.takes import find_takes
from glitchwatch.detectors.change.model import GATE_FILE, METADATA_KEY, PAIR_FILE, Limits
from glitchwatch.detectors.still.model_file import find_model
from glitchwatch.train.change.banks import GateBank, PairBank
from glitchwatch.train.change.networks import Gate, Pair
from glitchwatch.train.change.pairs import pairs_of
from glitchwatch.train.change.shards import make_shards
from glitchwatch.train.default.backbone import FEATURES
from glitchwatch.train.default.onnx_file import restore
from glitchwatch.train.heads.bank import save_arrays
from glitchwatch.train.heads.fit import fit
from glitchwatch.train.heads.work import folder_for, say
from glitchwatch.train.tracing import export_logits

GATE_STEPS, PAIR_STEPS = 30_000, 4000
# Chosen on the validation games' takes. `flash` is higher, so that a jerk of the camera is none.
LIMITS = Limits(
    features=FEATURES,
    weights=(0.5, 0.6, 0.9),
    gate=-1.0,
    least_pair=-3.0,
    least_margin=-4.0,
    least_onset=1.5,
    flash=5.2,
    recovered=3.0,
    lasting=6.0,
    flicker=14.0,
)


def train_change(folder: Path, out: Path, work: Path, seed: int, effort: float) -> None:
    takes = {video: take for video, take in find_takes(folder).items() if take.is_for_training}
    if not takes:
        raise GlitchwatchError(
            f"There are no takes of train games in {folder}. "
            "Make some with `glitchwatch corpus film FOLDER train --twins`."
        )
    out.mkdir(parents=True, exist_ok=True)
    work = folder_for(work, seed, effort, *takes.values())
    torch.manual_seed(seed)
    shards = list(make_shards(takes, work / "examples", seed, effort))
    if not shards:
        raise GlitchwatchError(f"Nothing moves in the takes in {folder}. Film a game in play.")
    gate, gate_bank = Gate(), GateBank(shards)
    fit(gate, gate_bank, max(2, round(GATE_STEPS * effort)), work / "gate.pt")
    pair, pair_bank = Pair(), PairBank(_pairs(shards, gate, work / "pairs"))
    fit(pair, pair_bank, max(2, round(PAIR_STEPS * effort)), work / "pair.pt")
    metadata = {METADATA_KEY: LIMITS.model_dump_json()}
    export_logits(gate, gate_bank.batch([0]).inputs, metadata, out / GATE_FILE)
    export_logits(pair, pair_bank.batch([0]).inputs, metadata, out / PAIR_FILE)


def _pairs(shards: list[Path], gate: Gate, folder: Path) -> list[Path]:
    backbone = restore(find_model("default")).backbone.eval()
    backbone.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    for shard in shards:
        if not (folder / shard.name).exists():
            save_arrays(pairs_of(shard, gate, backbone), folder / shard.name)
            say(f"{shard.name}: its pairs are described")
    return [folder / shard.name for shard in shards]
