"""A stream that outlasts its sender, so that its ring is still there if the game has crashed."""

from collections.abc import Callable

from glitchwatch.capture.hooks.wire import to_pixels
from glitchwatch.core.frame import Frame
from glitchwatch.core.state import state_in
from glitchwatch.daemon.stream import LiveStream
from glitchwatch.runs.events import Notice
from glitchwatch.runs.examiner import Examiner
from glitchwatch.runs.jobs import Job
from glitchwatch.runs.recorder import Origin
from glitchwatch.runs.run import Run
from glitchwatch.sdk import protocol
from glitchwatch.sdk.protocol import SourceStatus
from glitchwatch.soak.activity import Activity
from glitchwatch.soak.ending import Ending
from glitchwatch.soak.recorder import GameRecorder
from glitchwatch.store.record import StreamRecord

_GONE_S = 2.0


class GameStream(LiveStream):
    def __init__(
        self,
        run: Run,
        origin: Origin,
        examiner: Examiner,
        save: Callable[[Job], None],
        warm_up_s: float | None,
    ) -> None:
        """A game that can declare its loading has no warm-up."""
        self.can_declare_loading = warm_up_s is None
        self.is_screen = origin.source.type == "screen"
        self.activity = Activity(run.model.profile.ignored_boxes)
        self.recorder = GameRecorder(run, origin, self.activity, warm_up_s or 0.0)
        # The game is being ended. It would say hello again if its stream were ended first.
        self.ignores_messages = False
        self.has_been_black = False
        super().__init__(run, origin, examiner, save, recorder=self.recorder)

    @property
    def shows_game(self) -> bool:
        """A capture that has only ever been black, or still, is not taken for the game."""
        return bool(self.activity.changes if self.is_screen else self.activity.last_picture)

    @property
    def is_gone(self) -> bool:
        return self.has_said_goodbye or self.silent_s > _GONE_S

    @property
    def is_out_of_view(self) -> bool:
        return self._status is not SourceStatus.LIVE and not self.is_gone

    def account(self) -> StreamRecord:
        return super().account().model_copy(update={"set_aside": self.recorder.set_aside.copy()})

    def finish(self, ending: Ending) -> None:
        """From any thread. It stops running once the incidents are handed over."""
        self.recorder.ending = ending

    def on_frame(self, message: protocol.FrameMessage) -> None:
        """The stream begins with the first picture, since a game is black while it starts."""
        if self.ignores_messages:
            return
        if self.activity.last_picture is None:
            pixels, order = to_pixels(message)
            if self.activity.is_black(Frame(pixels, 0, 0, order)):
                self.has_been_black = True
                return
        super().on_frame(message)
        if frame := self.pipeline.latest:
            self.activity.update(frame)

    def on_context(self, message: protocol.Context) -> None:
        if not self.ignores_messages:
            super().on_context(message)
            self.recorder.context, self.activity.state = message.values, state_in(message.values)

    def on_heartbeat(self, message: protocol.Heartbeat) -> bool:
        return not self.ignores_messages and super().on_heartbeat(message)

    def on_goodbye(self, next_sequence: int) -> None:
        if not self.ignores_messages:
            super().on_goodbye(next_sequence)

    def is_over(self) -> bool:
        is_empty = self.activity.last_picture is None
        return self.recorder.ending is not None or (is_empty and super().is_over())

    def end_notice(self) -> Notice | None:
        """The supervisor tells how the game ended."""
        return None
