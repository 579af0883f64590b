import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from gxbench.execution.executor import Executor


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_workers_hold_numpy_to_one_thread_and_give_the_callers_setting_back():
    with threadpool_limits(2, "blas"):
        if blas_threads() != {2}:
            pytest.skip("this NumPy's threads cannot be set")
        found = Executor(2).map(lambda _: {"threads": blas_threads()}, [0, 1, 2], "threads")
        assert [each["threads"] for each in found] == [{1}] * 3
        assert blas_threads() == {2}
