"""Daily rows in plain pandas. It checks nothing, and takes the files to be clean."""

import numpy as np
import pandas as pd


def daily_rows(clock):
    with clock:
        stays = pd.read_csv("stays.csv", parse_dates=["admitted", "left"])
        long = pd.read_csv("long.csv", parse_dates=["at"], dtype={"what": "category"}).sort_values("at")
        days = stays.merge(pd.DataFrame({"day": range(1, 29)}), how="cross")
        days["at"] = days.admitted + pd.to_timedelta(days.day, "D")
        hours = (days.left - days["at"]) / pd.Timedelta(hours=1)
        days = days[(hours > 0) & ~(days.died & (hours < 20))].sort_values("at")[["id", "at"]]
        parts = []
        for _, values in long.groupby("what", observed=True):
            earlier = values.groupby("id").value
            values = values.drop(columns="what").assign(second=earlier.shift(1), third=earlier.shift(2))
            parts.append(pd.merge_asof(days, values, on="at", by="id").iloc[:, 2:])
        table = pd.concat(parts, axis=1)
    return len(table), float(np.nansum(table))
