"""One line on standard error that says what is being done, and how long it will still take."""

import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from numba.core import event
from tqdm import tqdm

Item = TypeVar("Item")
QUIET_SECONDS = 2.0  # quicker work shows nothing
_REDRAW_SECONDS = {True: 0.5, False: 5.0}  # on a terminal, and in a log


@dataclass(eq=False)
class Step:
    label: str
    total: int | None = None
    unit: str = "targets"
    done: int = 0
    _done_before: int = field(init=False)  # by an earlier run, which says nothing of the speed
    _started: float = field(init=False)
    _ends: float | None = field(default=None, init=False)
    _under_way: dict[int, float] = field(default_factory=dict, init=False)  # of each batch that is running

    def __post_init__(self) -> None:
        self._done_before, self._started = self.done, time.monotonic()

    def advance(self, count: int = 1, batch: int = 0) -> None:
        self._under_way.pop(batch, None)
        self.done += count
        self._estimate()

    @contextmanager
    def working_on(self, batch: int, count: int) -> Iterator[None]:
        """Inside, this thread's loops over `portions` move the count. A batch's targets advance together."""

        def report(share: float) -> None:
            self._under_way[batch] = max(self._under_way.get(batch, 0), share * count)
            self._estimate()

        outer = _portion.set(_Portion(report, 0, 1))
        try:
            yield
        finally:
            _portion.reset(outer)

    def _reached(self) -> float:
        return self.done + sum(self._under_way.copy().values())

    def _estimate(self) -> None:
        now, reached = time.monotonic(), self._reached()
        if self.total is not None and reached > self._done_before:
            self._ends = now + (now - self._started) * (self.total - reached) / (reached - self._done_before)

    def __str__(self) -> str:
        if self.total is None:
            return self.label
        seconds = 0 if self._ends is None else self._ends - time.monotonic()
        left = f", about {tqdm.format_interval(seconds)} left" if seconds >= 1 else ""
        return f"{self.label}: {int(self._reached()):,} of {self.total:,} {self.unit}{left}"


class _Portion(NamedTuple):
    """A stretch of one batch's work, as shares of it."""

    report: Callable[[float], None]
    start: float
    width: float


_portion: ContextVar[_Portion | None] = ContextVar("portion", default=None)


def portions(items: Sequence[Item], costs: Sequence[float] | None = None) -> Iterator[Item]:
    """The items of a loop that is most of the work at hand. Such loops nest."""
    if (outer := _portion.get()) is None:
        yield from items
        return
    costs = [1] * len(items) if costs is None else costs
    start, unit = outer.start, outer.width / (sum(costs) or 1)
    try:
        for item, cost in zip(items, costs, strict=True):
            _portion.set(_Portion(outer.report, start, cost * unit))
            yield item
            start += cost * unit
            outer.report(start)
    finally:
        _portion.set(outer)


_open: list[Step] = []
_lock = threading.Lock()


@contextmanager
def step(label: str, total: int | None = None, unit: str = "targets", done: int = 0) -> Iterator[Step]:
    """Steps nest, and the line shows all that are open. A thread draws it, so it moves while the work blocks."""
    current = Step(label, total, unit, done)
    with _lock:
        _open.append(current)
        outermost = len(_open) == 1
    try:
        with ExitStack() as stack:
            if outermost:
                stack.enter_context(_displayed())
            yield current
    finally:
        _open.remove(current)


def counted(label: str, total: int, unit: str) -> Iterator[int]:
    """`range(total)`, as a step."""
    with step(label, total, unit) as progress:
        for number in range(total):
            yield number
            progress.advance()


class _Compilations(event.Listener):
    running = 0

    def on_start(self, _: event.Event) -> None:
        self.running += 1

    def on_end(self, _: event.Event) -> None:
        self.running -= 1


@contextmanager
def _displayed() -> Iterator[None]:
    finished, compilations = threading.Event(), _Compilations()
    line = tqdm(bar_format="[{elapsed}] {desc}", delay=QUIET_SECONDS, leave=False, mininterval=0, miniters=0)

    def redraw() -> None:
        while not finished.wait(_REDRAW_SECONDS[sys.stderr.isatty()]):
            parts = [*map(str, _open), *["compiling, on the first run only"] * bool(compilations.running)]
            line.set_description_str(" > ".join(parts), refresh=False)
            line.update(0)

    drawing = threading.Thread(target=redraw, daemon=True)
    with line, event.install_listener("numba:compile", compilations):
        drawing.start()
        try:
            yield
        finally:
            finished.set()
            drawing.join()
