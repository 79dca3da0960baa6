"""The sections of a ticket that come from an incident's time line."""

from glitchwatch.report.filing.document import Block, Heading, Listing, Paragraph
from glitchwatch.store import timeline_text
from glitchwatch.store.index import Saved
from glitchwatch.store.timeline import timeline_if_readable


def sections(saved: Saved, max_length: int) -> list[Block]:
    """`max_length` is that of each listing, in characters."""
    if not (timeline := timeline_if_readable(saved.folder, saved.record)):
        return []
    blocks: list[Block] = []
    has_last_words = saved.record.crash and saved.record.crash.log
    if not has_last_words and (log := timeline_text.log_text(timeline, max_length)):
        blocks += [Heading("The game's log"), Listing(log)]
    if events := timeline_text.events_text(timeline, max_length):
        blocks += [Heading("During the clip"), Listing(events)]
    if frame_times := timeline_text.frame_times(timeline):
        blocks += [Heading("Frame times"), Paragraph([f"{frame_times.capitalize()}."])]
    return blocks
