import sys
from functools import partial

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from regulars.core.progress import at_terminal, watcher, working
from regulars.core.threads import side_by_side


def blas_threads():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


def test_results_come_in_order_and_an_error_is_raised():
    assert side_by_side([partial(pow, 2, n) for n in range(20)]) == [2**n for n in range(20)]
    with pytest.raises(ZeroDivisionError):
        side_by_side([int, partial(divmod, 1, 0), int])


def test_tasks_get_one_library_thread_and_the_callers_settings_come_back():
    interval = sys.getswitchinterval()
    side_by_side([int])  # loads every BLAS
    with threadpool_limits(2, "blas"):
        assert side_by_side([blas_threads] * 4) == [{1}] * 4
        assert (blas_threads(), sys.getswitchinterval()) == ({2}, interval)


def test_tasks_draw_no_bar_and_tell_whoever_watches(monkeypatch):
    def step():
        with working("A step"):
            return at_terminal()

    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert side_by_side([step]) == [False] and at_terminal()
    token = watcher.set((told := []).append)
    side_by_side([step])
    watcher.reset(token)
    assert told == ["A step"]
