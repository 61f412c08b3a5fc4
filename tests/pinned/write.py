"""Pin the results of the installed version, or the files that it saves.

Usage, in the folder tests: python -m pinned.write results
                            python -m pinned.write format_2

Rewrite the results only when a change is meant to alter them. Write a format's files once, with
the oldest supported libraries, so that every later version of those can read them.
"""

import pickle
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
import skops.io
from pinned.cases import CASES, FOLDER, write_answers


def write_files(folder, models):
    folder.mkdir(exist_ok=True)
    with TemporaryDirectory() as scratch:
        for name, model in models.items():
            Path(scratch, f"{name}.pickle").write_bytes(pickle.dumps(model))
            joblib.dump(model, Path(scratch, f"{name}.joblib"))
            skops.io.dump(model, Path(scratch, f"{name}.skops"))
        shutil.make_archive(folder / "models", "xztar", scratch)
    write_answers(folder / "answers.json", models)


if __name__ == "__main__":
    fitted = {name: case.fit() for name, case in CASES.items()}
    if sys.argv[1] == "results":
        write_answers(FOLDER / "results.json", fitted)
    else:
        write_files(FOLDER / sys.argv[1], fitted)
