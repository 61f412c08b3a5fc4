"""Type aliases shared by the package."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.floating[Any]]
Indices: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Labels: TypeAlias = NDArray[Any]

#: A column's name, or its position in an array.
Key: TypeAlias = str | int

#: A pandas or polars frame, or anything that NumPy reads as a matrix.
TableLike: TypeAlias = Any

#: A pandas or polars series, or anything that NumPy reads as a vector.
VectorLike: TypeAlias = Any

#: A ``scipy.sparse`` array.
Sparse: TypeAlias = Any
