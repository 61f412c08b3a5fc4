"""What predicts the untreated outcomes: other units' paths, or one series' own past."""

from abc import ABC, abstractmethod

from .._arrays.groups import Groups
from .._inference import JointEstimates
from .._typing import Array, Indices, Mask


class Engine(ABC):
    """A fit to the untreated rows."""

    @property
    @abstractmethod
    def predictable(self) -> Mask:
        """Flags, on the grid of units by periods, for the cells that it can predict."""

    @abstractmethod
    def gaps(self, rows: Indices, groups: Groups) -> JointEstimates:
        """Estimate averages of the outcome minus its untreated value, over some training `rows`."""

    @abstractmethod
    def predict(self, values: Array) -> Array:
        """Return the untreated outcome at some encoded rows."""

    @abstractmethod
    def slopes(self) -> JointEstimates:
        """Estimate the slope of the untreated outcome in each of the covariates' features."""

    @abstractmethod
    def identifies(self, direction: Array) -> bool:
        """Return whether the data identify a move of the covariates' features."""
