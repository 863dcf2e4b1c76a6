"""Our JPM and BCI estimates for the 16 testers of Lindborg & Andersen 2021.

They are kept in `data/`, beside the script that remakes them, so that the book needs no download.
"""

import pandas as pd

from helpers.paths import DATA


def load_estimates() -> dict[str, pd.DataFrame]:
    """For `"jpm"` and `"bci"`, a table with one row a tester: parameters, `nll` and `penalty`."""
    table = pd.read_csv(DATA / "audiovisual_estimates.csv", dtype={"participant": str})
    return {
        str(name): own.drop(columns="model").dropna(axis=1).reset_index(drop=True)
        for name, own in table.groupby("model", sort=False)
    }
