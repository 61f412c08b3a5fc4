"""Public data files, pinned to a commit and a checksum."""

import hashlib
import os
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from joblib import Memory
from sklearn.datasets import fetch_file, get_data_home
from sklearn.utils import Bunch

DataHome = str | os.PathLike[str] | None


class PublicFile(NamedTuple):
    """A file in a public GitHub repository."""

    repository: str
    commit: str
    path: str
    sha256: str

    def fetch(self, data_home: DataHome) -> Path:
        """Return the local copy, downloading it first if there is none."""
        folder = data_home or os.environ.get("SKGP_SOCIAL_DATA")
        local = Path(folder or Path(get_data_home(), "skgp_social"), Path(self.path).name)
        local = local.expanduser()
        if not local.exists():
            local.parent.mkdir(parents=True, exist_ok=True)
            url = f"https://raw.githubusercontent.com/{self.repository}/{self.commit}/{self.path}"
            fetch_file(url, local.parent, local.name, self.sha256)
        # fetch_file would overwrite a file that differs, and that may be someone's edited copy.
        elif hashlib.sha256(local.read_bytes()).hexdigest() != self.sha256:
            raise ValueError(f"{local} differs from the published file. Move it, and fetch again.")
        return local

    def read_r(self, data_home: DataHome) -> pd.DataFrame:
        """Return the first data frame in a file that R saved."""
        # Reading R's format takes 16 seconds for a large survey, so the table is cached.
        cache = Memory(Path(get_data_home(), "skgp_social", f"pandas-{pd.__version__}"), verbose=0)
        return cache.cache(_read_r, ignore=["path"])(self.fetch(data_home), self.sha256)


def _read_r(path: Path, checksum: str) -> pd.DataFrame:
    import rdata

    with warnings.catch_warnings():
        # A tibble's extra R classes have no converter, and need none.
        warnings.filterwarnings("ignore", "Missing constructor for R class")
        objects = rdata.read_rda(path, default_encoding="utf-8")
    return next(iter(objects.values())).rename(columns=str)


def bundle(frame: pd.DataFrame, columns: str, target: str, credit: str, return_X_y: bool) -> Any:
    """Return the rows that have all of some `columns` and the `target`, as fetchers do."""
    frame = frame.dropna(subset=[*columns.split(), target]).reset_index(drop=True)
    X, y = frame[columns.split()], frame[target]
    return (X, y) if return_X_y else Bunch(data=X, target=y, frame=frame, DESCR=credit)
