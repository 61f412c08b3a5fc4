"""Hold the numerical libraries to one thread while we compute."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache

from threadpoolctl import ThreadpoolController


class _SharedLimit:
    """BLAS has one setting per process, so the first thread in sets it and the last restores it."""

    def __init__(self) -> None:
        self.lock, self.n_holders, self.restore = threading.Lock(), 0, ExitStack()

    @contextmanager
    def hold(self, pools: ThreadpoolController) -> Iterator[None]:
        with self.lock:
            if not self.n_holders:
                self.restore.enter_context(pools.limit(limits=1))
            self.n_holders += 1
        try:
            yield
        finally:
            with self.lock:
                self.n_holders -= 1
                if not self.n_holders:
                    self.restore.close()


_BLAS_LIMIT = _SharedLimit()


@lru_cache(maxsize=1)
def _pools(n_modules: int) -> tuple[ThreadpoolController, ThreadpoolController]:
    """Find the pools, which is slow; and again after any import, which may have loaded another."""
    found = ThreadpoolController()
    return found.select(user_api="blas"), found.select(user_api="openmp")


@contextmanager
def one_thread() -> Iterator[None]:
    """Hold BLAS and OpenMP to one thread.

    NumPy and SciPy each bring a thread pool. On the small matrices that we pass back and
    forth between them, the idle pool's spinning starves the busy one.
    """
    blas, openmp = _pools(len(sys.modules))
    with _BLAS_LIMIT.hold(blas), openmp.limit(limits=1):
        yield
