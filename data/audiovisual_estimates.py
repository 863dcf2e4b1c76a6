"""Remake the CSV file of this name. Run `choicebook fetch lindborg2021` first."""

from pathlib import Path

import pandas as pd

import helpers as h

trials, tables = h.load_dataset("lindborg2021"), {}
for name in ("jpm", "bci"):
    result = h.fit(h.get_model(name), trials)
    tables[name] = result.table.set_index("participant")[["nll", "penalty", *result.free]]
table = pd.concat(tables, names=["model"]).round(4)
table.to_csv(Path(__file__).with_suffix(".csv"), lineterminator="\n")
