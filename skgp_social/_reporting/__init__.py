"""Result tables, summaries, and tables for publication."""

from .summary import Summary
from .tables import labelled_table, row_labels

__all__ = ["Summary", "labelled_table", "row_labels"]
