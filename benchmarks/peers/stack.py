"""An ensemble like ours from XGBoost and scikit-learn, on pooled rows."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier, StackingClassifier
from sklearn.linear_model import LogisticRegression

from peers.xgboost import tuned


def fit(clock):
    pooled = np.load("pooled.npz")
    forest = RandomForestClassifier(min_samples_leaf=5, n_jobs=-1, random_state=0)
    stack = StackingClassifier([("boosting", tuned()), ("forest", forest), ("logistic", LogisticRegression())], cv=5)
    with clock:
        stack.fit(pooled["x"], pooled["event"])
    return stack.predict_proba(pooled["unseen"])[:, 1]
