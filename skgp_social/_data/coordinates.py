"""Latitude and longitude as points in space."""

from typing import Any

import numpy as np

from .._typing import Array

_EARTH_RADIUS_KM = 6371.0


def on_the_globe(latitude: Array, longitude: Array, *names: Any) -> Array:
    """Return points in three dimensions, in kilometres, so that the date line is no edge.

    Every kernel is valid on the chords between them, which is not so for great circles.
    """
    for values, name, limit in zip((latitude, longitude), names, (90, 360), strict=True):
        if np.abs(values).max() > limit:
            raise ValueError(
                f"coords are latitude and then longitude, in degrees, but {name!r} runs from "
                f"{values.min():g} to {values.max():g}, beyond ±{limit}."
            )
    north, east = np.radians(latitude), np.radians(longitude)
    axes = np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)
    return _EARTH_RADIUS_KM * np.column_stack(axes)
