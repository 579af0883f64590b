import threading
from types import SimpleNamespace

import numba
import pytest
from tqdm import tqdm
from zoo import build, random_graph

import gxbench
from gxbench.support import progress


@pytest.fixture
def line_shows(monkeypatch):
    """Blocks, as real work does, until the line has shown the words."""
    drawn, changed = [], threading.Condition()

    def write(text):
        with changed:
            drawn.append(text)
            changed.notify_all()

    def wait(words):
        with changed:
            return changed.wait_for(lambda: any(words in text for text in drawn), timeout=30)

    stream = SimpleNamespace(write=write, flush=lambda: None)
    monkeypatch.setattr(progress, "tqdm", lambda **options: tqdm(file=stream, disable=False, **options))
    monkeypatch.setattr(progress.tqdm, "format_interval", tqdm.format_interval, raising=False)
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0.001)
    monkeypatch.setattr(progress, "_REDRAW_SECONDS", {True: 0.005, False: 0.005})
    return wait


def test_the_line_shows_nested_steps_and_compiling_while_the_work_blocks(line_shows):
    threads = threading.active_count()
    with progress.step("auditing ig"), progress.step("search", 200) as search:
        assert line_shows("auditing ig > search: 0 of 200 targets")
        search.advance(16)
        assert line_shows("16 of 200 targets")
        numba.njit(lambda x: x + 1)(1)
        assert line_shows("> compiling")
    assert threading.active_count() <= threads + 1  # tqdm keeps a monitor


def test_the_time_left_goes_by_this_runs_speed_and_counts_down(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(progress, "time", clock)
    resumed = progress.Step("search", 200, done=100)
    clock.now = 30
    resumed.advance(10)
    assert str(resumed) == "search: 110 of 200 targets, about 04:30 left"
    clock.now = 40
    assert str(resumed).endswith("about 04:20 left")


def test_nested_loops_move_the_count_inside_a_batch(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(progress, "time", clock)
    search, shown = progress.Step("search", 32), []
    with search.working_on(0, 16):
        for _ in progress.portions("ab", [1, 3]):
            for _ in progress.portions("cd"):
                shown.append(str(search))
                clock.now += 1
    assert [line.split()[1] for line in shown] == ["0", "2", "4", "10"]
    assert shown[1].endswith("about 00:15 left")
    search.advance(16)
    assert str(search).startswith("search: 16 of 32")


@pytest.mark.parametrize("attack", ["worst-case", "gxattack"])
def test_an_audit_of_one_batch_counts_through_its_targets(monkeypatch, attack):
    reached = set()
    monkeypatch.setattr(
        progress.Step, "_estimate", lambda self: reached.add((self.label, int(self._reached())))
    )
    gxbench.audit(build("gcn"), random_graph(), "grad", attack, 2, targets=4, sanity=None)
    assert {count for label, count in reached if label == attack} >= {1, 2, 3, 4}
