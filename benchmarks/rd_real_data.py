"""Estimates on public data, beside rdrobust's. SKGP_SOCIAL_DATA must hold the files."""

import os
from pathlib import Path

import pandas as pd
from harness import show
from peers import rdrobust
from rd_accuracy import ours

FOLDER = Path(os.environ["SKGP_SOCIAL_DATA"])
STUDIES = [
    ("Senate", "rdrobust_senate.csv", "margin", "vote", 0),
    ("Head Start", "headstart.csv", "povrate60", "mort_age59_related_postHS", 59.1984),
    ("Islamic rule", "CIT_2020_CUP_polecon.csv", "X", "Y", 0),
    ("Tuition subsidy, fuzzy", "CIT_2024_CUP_fuzzy.csv", "X1", "Y", 0),
    *(
        (f"Cutoff {c}", "CIT_2024_CUP_multicutoff.csv", "sisben_score", "spadies_any", c)
        for c in (-57.21, -56.32, -40.75)
    ),
    ("Probation, discrete", "CIT_2024_CUP_discrete.csv", "X", "nextGPA", 0),
    ("Radical right", "rrp_rdd.tab", "er.v.c_l", "multic.logit_fd", 0),
]


def read(file, running, outcome, cutoff):
    options = {"sep": "\t", "decimal": ",", "encoding": "latin-1"} if ".tab" in file else {}
    data = pd.read_csv(FOLDER / file, **options).dropna(subset=[running, outcome])
    if data[outcome].dtype == "str":  # Decimal commas, with a few decimal points among them.
        data[outcome] = pd.to_numeric(data[outcome].str.replace(",", "."))
    return data[data["cutoff"] == cutoff] if "cutoff" in data else data


def estimate(name, file, running, outcome, cutoff):
    data = read(file, running, outcome, cutoff)
    treatment = "D" if "fuzzy" in name else None
    X = data[[running, treatment] if treatment else [running]]
    results = {
        "ours": ours(X, data[outcome], running=running, cutoff=cutoff, treatment=treatment),
        "rdrobust": rdrobust(data[outcome], data[running], c=cutoff, fuzzy=data.get(treatment)),
    }
    text = {who: "{:.3g} [{:.3g}, {:.3g}]".format(*numbers) for who, numbers in results.items()}
    return {"study": name, "rows": len(data)} | text


if __name__ == "__main__":
    show("Estimates and 95% intervals", [estimate(*study) for study in STUDIES])
