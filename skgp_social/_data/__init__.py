"""The only code that knows data frames: roles, encoding, checks and their messages."""

from .columns import Column, LabelColumn
from .messages import check_choice, check_number, listing, plain
from .rows import Rows
from .schema import Schema
from .training import Design, Role, build_design, record_features

__all__ = [
    "Column",
    "Design",
    "LabelColumn",
    "Role",
    "Rows",
    "Schema",
    "build_design",
    "check_choice",
    "check_number",
    "listing",
    "plain",
    "record_features",
]
