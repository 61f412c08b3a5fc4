"""Simulators with known truth, and fetchers for public data."""

from ._fetch import (
    fetch_ces,
    fetch_head_start,
    fetch_infant_mortality,
    fetch_senate,
    fetch_shaming,
    fetch_tuition_subsidy,
)
from ._panel import make_panel
from ._rd import make_rd
from ._survey import make_survey

__all__ = [
    "fetch_ces",
    "fetch_head_start",
    "fetch_infant_mortality",
    "fetch_senate",
    "fetch_shaming",
    "fetch_tuition_subsidy",
    "make_panel",
    "make_rd",
    "make_survey",
]
