"""econml's DRPolicyTree on a CSV file, with `boosted` or `default` models. It is timed whole."""

import sys

import pandas as pd
from econml.policy import DRPolicyTree
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

log = pd.read_csv(sys.argv[1])
boosted = {
    "model_regression": HistGradientBoostingRegressor(),
    "model_propensity": HistGradientBoostingClassifier(),
}
tree = DRPolicyTree(max_depth=3, **(boosted if sys.argv[2] == "boosted" else {}))
tree.fit(log.pop("reward"), log.pop("action"), X=pd.get_dummies(log, dtype=float))
