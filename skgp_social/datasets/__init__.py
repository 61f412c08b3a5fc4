"""Simulators with known truth, and fetchers for public data."""

from ._fetch import fetch_infant_mortality, fetch_shaming
from ._panel import make_panel

__all__ = ["fetch_infant_mortality", "fetch_shaming", "make_panel"]
