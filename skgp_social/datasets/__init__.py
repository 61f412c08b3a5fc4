"""Simulators with known truth, and fetchers for public data."""

from ._fetch import (
    fetch_head_start,
    fetch_infant_mortality,
    fetch_senate,
    fetch_shaming,
    fetch_tuition_subsidy,
)
from ._panel import make_panel
from ._rd import make_rd

__all__ = [
    "fetch_head_start",
    "fetch_infant_mortality",
    "fetch_senate",
    "fetch_shaming",
    "fetch_tuition_subsidy",
    "make_panel",
    "make_rd",
]
