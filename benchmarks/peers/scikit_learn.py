"""scikit-learn's forest on pooled rows."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier


def forest(clock, trees, depth):
    pooled = np.load("pooled.npz")
    with clock:
        model = RandomForestClassifier(trees, max_depth=depth, random_state=0).fit(pooled["x"], pooled["event"])
    return model.predict_proba(pooled["unseen"])[:, 1]
