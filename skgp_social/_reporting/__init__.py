"""Result tables, summaries, and tables for publication."""

from .summary import Summary, with_df
from .tables import for_each_outcome, labelled_table, row_labels

__all__ = ["Summary", "for_each_outcome", "labelled_table", "row_labels", "with_df"]
