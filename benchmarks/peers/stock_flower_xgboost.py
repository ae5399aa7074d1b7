"""Stock Flower's federated XGBoost, from launching its processes to its model."""

from pathlib import Path

import numpy as np
import pandas as pd
from timing.federations import stock_xgboost
from xgboost import Booster


def fit(clock, rounds):
    pooled, train = np.load("pooled.npz"), pd.read_csv("train.csv")
    with clock:
        last = stock_xgboost(Path("out").absolute(), train, pooled["x"], rounds)[-1]
    clock.wall = last.from_launch  # without making the sites' folders and stopping the processes
    clock.cpu = clock.megabytes = np.nan  # unknown: Flower does not wait for all the processes that it starts
    return Booster(model_file=last.model).inplace_predict(pooled["unseen"])
