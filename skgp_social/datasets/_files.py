"""Public data files, pinned to a commit and a checksum."""

import hashlib
import os
from pathlib import Path
from typing import NamedTuple

from sklearn.datasets import fetch_file, get_data_home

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
        if not local.exists():
            local.parent.mkdir(parents=True, exist_ok=True)
            url = f"https://raw.githubusercontent.com/{self.repository}/{self.commit}/{self.path}"
            fetch_file(url, local.parent, local.name, self.sha256)
        # fetch_file would overwrite a file that differs, and that may be someone's edited copy.
        elif hashlib.sha256(local.read_bytes()).hexdigest() != self.sha256:
            raise ValueError(f"{local} differs from the published file. Move it, and fetch again.")
        return local
