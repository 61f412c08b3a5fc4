"""Simulators with known truth, and fetchers for public data."""

from ._did import make_did
from ._fetch import (
    fetch_ces,
    fetch_head_start,
    fetch_infant_mortality,
    fetch_senate,
    fetch_shaming,
    fetch_tuition_subsidy,
)
from ._fetch_panels import (
    fetch_arthritis,
    fetch_california,
    fetch_democracy,
    fetch_mpdta,
    fetch_patents,
    fetch_seat_belts,
    fetch_turnout,
)
from ._panel import make_count_panel, make_ordinal_panel, make_panel
from ._rd import make_rd
from ._survey import make_survey

__all__ = [
    "fetch_arthritis",
    "fetch_california",
    "fetch_ces",
    "fetch_democracy",
    "fetch_head_start",
    "fetch_infant_mortality",
    "fetch_mpdta",
    "fetch_patents",
    "fetch_seat_belts",
    "fetch_senate",
    "fetch_shaming",
    "fetch_tuition_subsidy",
    "fetch_turnout",
    "make_count_panel",
    "make_did",
    "make_ordinal_panel",
    "make_panel",
    "make_rd",
    "make_survey",
]
