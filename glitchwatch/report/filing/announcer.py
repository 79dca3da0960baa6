"""Posts a run's new and regressed issues to the webhook, and never holds up or fails the run."""

import threading
from typing import Self

from glitchwatch.issues import Issue
from glitchwatch.issues.issue import rank
from glitchwatch.report.filing.web import Client, OutcomeUnknown, RequestRefused, Warn
from glitchwatch.report.filing.webhook import MAX_LISTED, Webhook
from glitchwatch.report.wording import count
from glitchwatch.runs.events import Event, IssueRaised

# After each message comes the next of these pauses, and the last of them from then on.
PAUSES_S = (30.0,) * 4 + (120.0,) * 5 + (900.0,)
CLOSING_S = 10.0

_PERMANENT_FAILURES = 301, 307, 308, 400, 401, 403, 404, 405, 410


class Announcer:
    """With no style it does nothing. Only making one can raise, for a missing or bad address.

    `warn` may be called from the announcer's own thread.
    """

    def __init__(self, style: str | None, warn: Warn) -> None:
        self._hook = None if style is None else Webhook(style).addressed()
        self._warn = warn
        self._changed = threading.Condition()
        self._waiting: list[Issue] = []  # the most severe, with the rest only counted
        self._omitted = self._missing = 0
        self._is_closing = self._has_warned = False
        self._thread: threading.Thread | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def tell(self, event: Event) -> None:
        """From any thread. It returns at once."""
        if not (self._hook and isinstance(event, IssueRaised)):
            return
        with self._changed:
            self._missing += 1
            self._keep([event.issue], 0)
            if self._thread is None:
                self._thread = threading.Thread(
                    target=self._work, args=[self._hook], name="announcer", daemon=True
                )
                self._thread.start()
            self._changed.notify()

    def close(self) -> None:
        """Sends what is waiting, but waits for that no longer than CLOSING_S."""
        with self._changed:
            was_closing, self._is_closing = self._is_closing, True
            self._changed.notify()
        if self._thread and not was_closing:
            self._thread.join(CLOSING_S)
            if unsent := self._missing:
                self._warn(f"The webhook may not have heard of {count(unsent, 'issue')}.")

    def _keep(self, issues: list[Issue], omitted: int) -> None:
        ranked = sorted([*self._waiting, *issues], key=lambda issue: -rank(issue.severity))
        self._waiting = ranked[:MAX_LISTED]
        self._omitted += omitted + len(ranked[MAX_LISTED:])

    def _work(self, hook: Webhook) -> None:
        try:
            with Client(hook.service, "", warn=lambda _: None) as client:
                messages = 0
                while self._send_next(hook, client):
                    pause_s = PAUSES_S[min(messages, len(PAUSES_S) - 1)]
                    messages += 1
                    with self._changed:
                        self._changed.wait_for(lambda: self._is_closing, pause_s)
        except Exception as error:  # noqa: BLE001 - the thread's boundary
            # Another's message might hold the address.
            cause = (
                error
                if isinstance(error, RequestRefused)
                else f"{type(error).__name__} was raised."
            )
            self._warn(f"{cause} This run announces nothing more.")

    def _send_next(self, hook: Webhook, client: Client) -> bool:
        """False once the last message has been tried."""
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._is_closing)
            issues, omitted, is_last = self._waiting, self._omitted, self._is_closing
            self._waiting, self._omitted = [], 0
        if issues:
            is_sent = self._post(hook, client, issues, omitted)
            with self._changed:
                if is_sent:
                    self._missing -= len(issues) + omitted
                else:
                    self._keep(issues, omitted)  # to hear of one twice is better than never
        return not is_last

    def _post(self, hook: Webhook, client: Client, issues: list[Issue], omitted: int) -> bool:
        try:
            client.send(hook.request(issues, omitted))
        except (RequestRefused, OutcomeUnknown) as error:
            if isinstance(error, RequestRefused) and error.status in _PERMANENT_FAILURES:
                raise
            if not self._has_warned:
                self._has_warned = True
                self._warn(f"{error} The run goes on, and tries again later.")
            return False
        return True
