"""A saved XGBoost model that scores a CSV file."""

import pandas as pd
from xgboost import Booster, DMatrix

from peers.xgboost import tuned


def score(clock, explain):
    train = pd.read_csv("train.csv")
    tuned().fit(train.filter(like="x"), train.event).save_model("out/model.ubj")
    with clock:
        rows = DMatrix(pd.read_csv("test.csv").filter(like="x"))
        found = Booster(model_file="out/model.ubj").predict(rows, pred_contribs=explain)
    return found.sum(axis=1) if explain else found
