"""The terms of each arm's privacy guarantee."""

import pandas as pd

# What each observer's column is a guarantee against.
OBSERVERS = {"server": "the server", "models": "all global models", "final": "the final model"}
EPSILONS = [f"epsilon_{observer}" for observer in OBSERVERS]
ALL_TYPES = -1  # in /privacy_types: the row is for all of an arm's clients
PLACE = ["setting", "arm"]


def guarantees(runs: pd.DataFrame) -> pd.DataFrame:
    """The neighbours and delta of each setting and arm that has a finished, private run."""
    columns = [*PLACE, "neighbours", "delta"]
    if "delta" not in runs:
        return pd.DataFrame(columns=columns)
    private = runs[(runs["status"] == "done") & runs["delta"].notna()]
    return private[columns].drop_duplicates(PLACE)
