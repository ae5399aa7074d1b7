"""rftvc's survival forest on pooled rows."""

import numpy as np
from rftvc import SurvivalForestTV, make_survival_y


def fit(clock):
    pooled = np.load("pooled.npz")
    with clock:
        forest = SurvivalForestTV(random_state=0).fit(pooled["x"], make_survival_y(pooled["time"], pooled["event"]))
    return forest.predict_risk(pooled["unseen"], horizon=float(pooled["horizon"]))
