"""Fitted state as records: dicts of plain values under a tag, which name no class of ours.

The tags and their fields are the saved format. A class may move or be renamed freely. A new field
needs a default that means what older files meant; any other change needs a migration.
"""

import datetime
from collections.abc import Callable
from dataclasses import fields
from decimal import Decimal
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

TAG = "__record__"

Record = dict[str, Any]
Stored = TypeVar("Stored", bound=type)


class _Codec(NamedTuple):
    tag: str
    write: Callable[[Any], Record]
    read: Callable[..., Any]


_BY_TYPE: dict[type, _Codec] = {}
_BY_TAG: dict[str, _Codec] = {}


def _register(kind: type, codec: _Codec) -> None:
    _BY_TYPE[kind] = _BY_TAG[codec.tag] = codec


def stored(tag: str) -> Callable[[Stored], Stored]:
    """Save instances of a dataclass as records with this `tag`.

    The record holds the dataclass's fields. A class with state that can be worked out again
    defines ``to_record`` and the class method ``from_record``, to leave that state out.
    """

    def register(kind: Stored) -> Stored:
        write = getattr(kind, "to_record", field_values)
        _register(kind, _Codec(tag, write, getattr(kind, "from_record", kind)))
        return kind

    return register


def field_values(instance: Any) -> Record:
    """Return a dataclass's fields by name, without copying them."""
    return {field.name: getattr(instance, field.name) for field in fields(instance)}


def pack(value: Any) -> Any:
    """Replace every stored object within `value` by its record."""
    if codec := _BY_TYPE.get(type(value)):
        return {TAG: codec.tag} | pack(codec.write(value))
    if _holds_objects(value):
        return {TAG: "objects", "items": pack(value.tolist())}
    return _map_items(pack, value)


def unpack(value: Any) -> Any:
    """Undo `pack`."""
    value = _map_items(unpack, value)
    if type(value) is not dict or TAG not in value:
        return value
    tag = value.pop(TAG)
    return np.fromiter(value["items"], object) if tag == "objects" else _BY_TAG[tag].read(**value)


def _map_items(function: Callable[[Any], Any], value: Any) -> Any:
    if type(value) is dict:
        return {key: function(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(function, value))
    return value


def _holds_objects(value: Any) -> bool:
    """Return whether `value` is a vector of labels that are not all text or numbers."""
    is_labels = isinstance(value, np.ndarray) and value.dtype == object and value.ndim == 1
    return is_labels and not set(map(type, value)) <= {str, int, float, bool}


def _write_instant(value: datetime.datetime) -> Record:
    """Keep the UTC offset in the text, and the zone's name if it has one."""
    zone = getattr(value.tzinfo, "key", getattr(value.tzinfo, "zone", None))
    return {"text": value.isoformat(), "zone": zone}


def _read_instant(text: str, zone: str | None) -> pd.Timestamp:
    return pd.Timestamp(text).tz_convert(zone) if zone else pd.Timestamp(text)


# Values that users give as cutoffs, labels or names, and that skops cannot restore by itself.
_register(type(pd.NA), _Codec("NA", lambda _: {}, lambda: pd.NA))
_register(type(pd.NaT), _Codec("NaT", lambda _: {}, lambda: pd.NaT))
_register(pd.Timestamp, _Codec("timestamp", _write_instant, _read_instant))
_register(
    datetime.datetime,
    _Codec("datetime", _write_instant, lambda **parts: _read_instant(**parts).to_pydatetime()),
)
_register(pd.Timedelta, _Codec("timedelta", lambda v: {"value": v.isoformat()}, pd.Timedelta))
_register(
    pd.Period, _Codec("period", lambda v: {"ordinal": v.ordinal, "freq": v.freqstr}, pd.Period)
)
_register(Decimal, _Codec("decimal", lambda v: {"value": str(v)}, Decimal))
_register(
    pd.Interval,
    _Codec(
        "interval", lambda v: {"left": v.left, "right": v.right, "closed": v.closed}, pd.Interval
    ),
)
