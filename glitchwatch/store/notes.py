"""Finds the incident that a tester means, and adds a note to it."""

import time
from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.kinds import MANUAL
from glitchwatch.core.text import printable
from glitchwatch.store.folders import Pending, Store
from glitchwatch.store.index import Saved
from glitchwatch.store.record import NoteRecord

MAX_CHARACTERS = 4000  # a tracker takes a report of about 32,000

_POLL_S = 0.1
_MAX_LISTED = 10
_RECENT = timedelta(hours=12)  # an older clip is not what a note is about


def add_note(store: Store, which: str | None, text: str, tell: Callable[[str], None]) -> Saved:
    """`which` is an id, its end or a folder, or None for a default. Waits if it is pending."""
    if not text.strip():
        raise GlitchwatchError("The note is empty. Write what you saw, in quotes.")
    if len(text) > MAX_CHARACTERS:
        raise GlitchwatchError(
            f"The note has {len(text):,} characters. Shorten it to {MAX_CHARACTERS:,}."
        )
    note = NoteRecord.model_construct(text=text.strip(), time=datetime.now().astimezone())
    name, found = _find(store, which, tell)
    if isinstance(found, Pending):
        tell(f"Waiting for the clip of {name} to be finished.")
        while any(pending.id == name for pending in store.pending()):
            time.sleep(_POLL_S)
    try:
        saved = store.edit(name, lambda record: {"notes": [*record.notes, note]})
    except OSError as error:
        cause = error.strerror or error
        raise GlitchwatchError(f"The note cannot be saved in {store.out}: {cause}.") from error
    if saved is None:
        raise GlitchwatchError(f"Incident {name} was deleted or never saved, so it has no note.")
    return saved


def _find(
    store: Store, which: str | None, tell: Callable[[str], None]
) -> tuple[str, Pending | Saved]:
    """With its folder's name."""
    # In this order, one that is being published is seen twice and not missed.
    known: dict[str, Pending | Saved] = {pending.id: pending for pending in store.pending()}
    listing = store.listing()
    known |= {saved.folder.name: saved for saved in listing.incidents}
    if which is None and known:
        for problem in listing.problems:  # one of them may be the latest
            tell(problem)
        name = _default_incident(known)
        return name, known[name]
    wanted = Path(which or "").name
    names = [name for name, one in known.items() if wanted and _id(one).endswith(wanted)]
    if wanted in known or len(names) == 1:
        name = wanted if wanted in known else names[0]
        return name, known[name]
    if names:
        lines = [f"  {printable(name)}" for name in names[:_MAX_LISTED]]
        problem = f'{len(names)} incidents match "{printable(wanted)}". Give one of these:'
        raise GlitchwatchError("\n".join([problem, *lines]))
    if unreadable := [problem for problem in listing.problems if wanted in problem]:
        raise GlitchwatchError(unreadable[0])
    missing = f'no incident "{printable(which or "")}"' if known else "no incidents"
    raise GlitchwatchError(
        f"{store.out} has {missing}. Give the --out that the run was given;"
        " `glitchwatch incidents` lists them."
    )


def _default_incident(known: dict[str, Pending | Saved]) -> str:
    """The tester's latest clip, whatever was found after it. With none, the latest incident."""
    times = {name: _wall_time(one) for name, one in known.items()}
    since = max(times.values()) - _RECENT
    own = [name for name, one in known.items() if _kind(one) == MANUAL and times[name] > since]
    return max(own or times, key=times.__getitem__)


def _kind(incident: Pending | Saved) -> str:
    return incident.kind if isinstance(incident, Pending) else incident.record.kind


def _id(incident: Pending | Saved) -> str:
    return incident.id if isinstance(incident, Pending) else incident.record.id


def _wall_time(incident: Pending | Saved) -> datetime:
    return incident.wall_time if isinstance(incident, Pending) else incident.record.wall_time
