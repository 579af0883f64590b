"""One line on standard error that says what is being done, and how long it will still take."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from numba.core import event
from tqdm import tqdm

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

    def __post_init__(self) -> None:
        self._done_before, self._started = self.done, time.monotonic()

    def advance(self, count: int = 1) -> None:
        self.done += count
        if self.total is not None and count:
            now = time.monotonic()
            self._ends = now + (now - self._started) * (self.total - self.done) / (
                self.done - self._done_before
            )

    def __str__(self) -> str:
        if self.total is None:
            return self.label
        seconds = 0 if self._ends is None else self._ends - time.monotonic()
        left = f", about {tqdm.format_interval(seconds)} left" if seconds >= 1 else ""
        return f"{self.label}: {self.done:,} of {self.total:,} {self.unit}{left}"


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
