"""XGBoost on pooled rows."""

import numpy as np
from xgboost import XGBClassifier


def tuned(**options) -> XGBClassifier:
    """With settings that beat its defaults on clinical tables."""
    return XGBClassifier(
        n_estimators=300, learning_rate=0.03, max_depth=4, subsample=0.8, colsample_bytree=0.5, **options
    )


def fit(clock):
    pooled = np.load("pooled.npz")
    with clock:
        model = tuned().fit(pooled["x"], pooled["event"])
    return model.predict_proba(pooled["unseen"])[:, 1]


def nothing(clock):
    with clock:
        pass
