"""What pickle, joblib and skops see of an estimator."""

import inspect
from typing import Any

from sklearn.base import BaseEstimator

from .._version import __version__
from . import format_1
from .records import pack, unpack

FORMAT = 2
_FORMAT_KEY = "skgp_social_format"
#: What turns the attributes of each earlier format into those of the next.
_MIGRATIONS = {1: format_1.migrate}


class SavedEstimator(BaseEstimator):
    """An estimator whose saved state is numbered and plain."""

    def __getstate__(self) -> dict[str, Any]:
        return {_FORMAT_KEY: FORMAT, "version": __version__, "attributes": pack(vars(self))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Format 1 was the bare attributes.
        number, attributes = (
            (state[_FORMAT_KEY], state.get("attributes", {}))
            if _FORMAT_KEY in state
            else (1, state)
        )
        if number > FORMAT:
            raise ValueError(
                f"This {type(self).__name__} was saved in format {number}, by skgp_social "
                f"{state.get('version')}. Version {__version__} reads formats up to {FORMAT}: "
                "upgrade skgp_social to open it."
            )
        for earlier in range(number, FORMAT):
            attributes = _MIGRATIONS[earlier](attributes)
        # Parameters that were added since the file was written take their defaults.
        defaults = inspect.signature(type(self)).parameters.values()
        self.__dict__.update({p.name: p.default for p in defaults if p.default is not p.empty})
        self.__dict__.update(unpack(attributes))


def publish(package: str, namespace: dict[str, Any]) -> None:
    """Make files name a `package`'s public classes by their public path, which never changes."""
    for name in namespace["__all__"]:
        if isinstance(namespace[name], type):
            namespace[name].__module__ = package
