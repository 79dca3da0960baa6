"""Keeps a pool's worker processes busy with files, and tries a file again if its worker dies."""

import queue
import threading
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from glitchwatch.core.errors import GlitchwatchError, explain
from glitchwatch.runs.events import Notice, Tell
from glitchwatch.scanning.archive.child import WorkerLost
from glitchwatch.scanning.archive.messages import GoOn, Ready, Refusal, Report, Setup, Task, Unseen
from glitchwatch.scanning.archive.packing import pack, unpack
from glitchwatch.scanning.archive.pool import Line, Pool

ATTEMPTS = 3


@dataclass(frozen=True, slots=True)
class Restarted:
    """What was reported of the file so far will be reported again."""


@dataclass(frozen=True, slots=True)
class GivenUp:
    cause: str  # with the remedy


News = tuple[Task, Report | Restarted | GivenUp]


@dataclass(slots=True, eq=False)
class _Order:
    task: Task
    position: int
    deaths: int = 0
    unseen_at: set[str] = field(default_factory=set)


@dataclass(slots=True, eq=False)
class _Seat:
    place: str
    index: int  # within its place
    line: Line
    ready: bool = False
    asked: bool = False
    order: _Order | None = None


class Crew:
    """For one thread. Each worker has at most one reply in memory, however slowly it is read."""

    def __init__(self, pool: Pool, setup: Setup, tell: Tell) -> None:
        self._pool, self._setup, self._tell = pool, setup, tell
        self._seats: list[_Seat] = []
        self._orders: list[_Order] = []  # those that no worker has
        self._added = 0
        self._places: Mapping[str, int] = {}
        self._refused: set[str] = set()
        self._false_starts: Counter[str] = Counter()
        self._replies: queue.SimpleQueue[tuple[_Seat, object]] = queue.SimpleQueue()
        self._news: list[News] = []

    @property
    def has_room(self) -> bool:
        return len(self._orders) < max(1, sum(self._places.values()))

    def add(self, task: Task) -> None:
        self._added += 1
        self._orders.append(_Order(task, self._added))

    def tend(self, wait_s: float, only: Task | None = None) -> list[News]:
        """While a worker has the task `only`, the others are left idle."""
        self._count_places()
        self._start_workers()
        self._ask_workers(only)
        with suppress(queue.Empty):
            self._hear(*self._replies.get(timeout=wait_s))
        news, self._news = self._news, []
        return news

    def close(self) -> None:
        for seat in list(self._seats):
            self._dismiss(seat)

    def _count_places(self) -> None:
        places = self._pool.places()
        self._places = {place: places[place] for place in places if place not in self._refused}
        if places and not self._places:
            raise GlitchwatchError("No worker of the cluster can take part in this scan.")
        for seat in list(self._seats):
            if seat.place not in self._places and seat in self._seats:
                self._lose(seat, "it left the cluster")
        for order in list(self._orders):
            if self._places and order.unseen_at.issuperset(self._places):
                self._orders.remove(order)
                cause = "no worker can read it at that path. Give every worker the same file there"
                self._news.append((order.task, GivenUp(cause)))

    def _start_workers(self) -> None:
        if len(self._seats) >= sum(self._places.values()):
            return
        spare = [seat for seat in self._seats if not seat.order]
        taken = Counter(seat.place for seat in self._seats)
        for order in self._orders:
            if seat := next((one for one in spare if one.place not in order.unseen_at), None):
                spare.remove(seat)
                continue
            free = (p for p, n in self._places.items() if taken[p] < n and p not in order.unseen_at)
            if place := min(free, key=taken.__getitem__, default=None):
                taken[place] += 1
                self._start_worker(place)

    def _start_worker(self, place: str) -> None:
        taken = {seat.index for seat in self._seats if seat.place == place}
        index = min(set(range(len(taken) + 1)) - taken)
        self._seats.append(seat := _Seat(place, index, self._pool.start(place)))
        self._ask(seat, pack(replace(self._setup, cores=self._pool.cores(place, index))))

    def _ask_workers(self, only: Task | None) -> None:
        favoured = [seat for seat in self._seats if seat.order and seat.order.task is only]
        for seat in favoured or self._seats:
            if seat.asked:
                continue
            if seat.order:
                self._ask(seat, pack(GoOn()))
            elif order := next((o for o in self._orders if seat.place not in o.unseen_at), None):
                self._orders.remove(order)
                seat.order = order
                self._ask(seat, pack(order.task))

    def _ask(self, seat: _Seat, request: bytes) -> None:
        seat.asked = True

        def exchange() -> None:
            self._replies.put((seat, _outcome(lambda: unpack(seat.line.exchange(request)))))

        threading.Thread(target=exchange, name="exchange", daemon=True).start()

    def _hear(self, seat: _Seat, reply: object) -> None:
        if seat not in self._seats:
            return
        seat.asked = False
        match reply:
            case Ready():
                seat.ready, self._false_starts[seat.place] = True, 0
            case Refusal(text):
                self._refuse(seat, text)
            case Unseen() if seat.order:
                seat.order.unseen_at.add(seat.place)
                self._take_back(seat)
            case Report() if seat.order:
                self._news.append((seat.order.task, reply))
                if reply.result:
                    seat.order = None
            case _:
                self._lose(seat, str(reply))

    def _refuse(self, seat: _Seat, text: str) -> None:
        self._dismiss(seat)
        if not self._pool.remote:
            raise GlitchwatchError(text)
        if seat.place not in self._refused:
            self._refused.add(seat.place)
            self._tell(Notice(f"The worker {seat.place} is not used. {text}", problem=True))

    def _lose(self, seat: _Seat, fate: str) -> None:
        self._dismiss(seat)
        # Idle ones may have died with it, and a file must not be blamed for finding them dead.
        for idle in [other for other in self._seats if other.ready and not other.order]:
            self._dismiss(idle)
        if order := seat.order:
            order.deaths += 1
            if order.deaths < ATTEMPTS:
                self._tell(Notice(f"A worker died on {order.task.path}: {fate}. Trying again."))
                self._news.append((order.task, Restarted()))
                self._take_back(seat)
            else:
                cause = f"{ATTEMPTS} workers died on it, and of the last, {fate}"
                self._news.append((order.task, GivenUp(f"{cause}. Convert it to MP4 or PNG")))
        elif seat.place in self._places:
            self._false_starts[seat.place] += 1
            if self._false_starts[seat.place] >= ATTEMPTS * self._places[seat.place]:
                self._refuse(
                    seat, f"A worker process cannot start: {fate}. Run `glitchwatch doctor`."
                )

    def _take_back(self, seat: _Seat) -> None:
        assert seat.order
        self._orders = sorted([*self._orders, seat.order], key=lambda order: order.position)
        seat.order = None

    def _dismiss(self, seat: _Seat) -> None:
        if seat in self._seats:
            self._seats.remove(seat)
            seat.line.close()


def _outcome(exchange: Callable[[], object]) -> object:
    try:
        return exchange()
    except GlitchwatchError as error:
        return Refusal(str(error))
    except WorkerLost as error:
        return error
    except Exception as error:  # noqa: BLE001 - the thread's boundary
        return WorkerLost(f"its reply made no sense ({explain(error)})")
