"""How much memory a computation may take, and how a long one shows its progress."""

import os
import sys
from collections.abc import Iterable, Iterator
from typing import Any

from tqdm import tqdm

_LIMIT_VARIABLE = "SKGP_SOCIAL_MEMORY_GB"
_DEFAULT_LIMIT_GB = 8.0
_BYTES_PER_FLOAT = 8
# Four megabytes, which a processor's last cache holds.
_CHUNK_FLOATS = 2**19
# Shorter loops end before anyone would wonder about them.
_LONG_SECONDS = 3


def affordable_floats() -> float:
    """Return the memory limit as a number of float64 values."""
    return float(os.environ.get(_LIMIT_VARIABLE, _DEFAULT_LIMIT_GB)) * 1e9 / _BYTES_PER_FLOAT


def require_memory(n_floats: float, job: str, remedy: str) -> None:
    """Refuse a job that would pass the memory limit, before it allocates."""
    if n_floats > affordable_floats():
        needed, limit = (n * _BYTES_PER_FLOAT / 1e9 for n in (n_floats, affordable_floats()))
        raise ValueError(
            f"{job} needs about {needed:,.2f} GB of memory, and the limit is {limit:g} GB. "
            f"{remedy}, or raise the limit with the environment variable {_LIMIT_VARIABLE}."
        )


def chunks(n_rows: int, width: int, fewest: int = 1) -> Iterator[slice]:
    """Slice rows of `width` floats into pieces whose temporaries stay in the cache."""
    step = max(_CHUNK_FLOATS // max(width, 1), fewest, 1)
    return (slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step))


def progress(steps: Iterable[Any] | None, title: str, at_once: bool = False) -> tqdm:
    """Show a progress bar over `steps`: `at_once`, or else when someone has waited for a while."""
    is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    return tqdm(
        steps, title, delay=0 if at_once else _LONG_SECONDS, disable=not (at_once or is_watched)
    )
