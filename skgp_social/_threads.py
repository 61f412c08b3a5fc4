"""Hold the numerical libraries to one thread while we compute."""

import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from functools import lru_cache

from threadpoolctl import ThreadpoolController

# BLAS has one setting for the whole process. A second thread would save the first one's limit as
# the original, and restore that for good. So only the holder of this lock touches it.
_BLAS_OWNER = threading.RLock()
# The number of threads that BLAS had before its owner limited it.
_USERS_LIMIT: ContextVar[int | None] = ContextVar("users_limit", default=None)
# Measured: factorising a matrix with so many rows takes long enough to share between cores.
_FEWEST_SHARED_ROWS = 1500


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
    with ExitStack() as stack:
        if _BLAS_OWNER.acquire(blocking=False):
            stack.callback(_BLAS_OWNER.release)
            limit = stack.enter_context(blas.limit(limits=1))
            if _USERS_LIMIT.get() is None:
                token = _USERS_LIMIT.set(limit.get_original_num_threads().get("blas"))
                stack.callback(_USERS_LIMIT.reset, token)
        stack.enter_context(openmp.limit(limits=1))
        yield


def threads_for(size: int) -> AbstractContextManager[object]:
    """Give a factorisation of this `size` the threads that `one_thread` took, if it is large."""
    if size < _FEWEST_SHARED_ROWS or (limit := _USERS_LIMIT.get()) is None:
        return nullcontext()
    return _pools(len(sys.modules))[0].limit(limits=limit)
