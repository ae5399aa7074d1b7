import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from wardlink_client.answers.counting import commonest_weight, counts_between


@settings(deadline=None, derandomize=True, max_examples=50)
@given(st.integers(0, 1000), st.integers(0, 200), st.integers(0, 3))
def test_counts_equal_pandas(seed, rows, decimals):
    random = np.random.default_rng(seed)
    values, weights = random.normal(size=(rows, 3)).round(decimals), random.random(rows)
    values[random.random(values.shape) < [0, 0.3, 1]] = np.nan
    edges = np.array([[-1, 0, 0.5], [-2, -0.1, 1], [0, 1, 2]])
    counts, commonest = counts_between(values, edges, weights), commonest_weight(values, weights)
    for place, column in enumerate(values.T):
        cells = pd.cut(column, [-np.inf, *edges[place], np.inf])
        np.testing.assert_allclose(counts[place], pd.Series(weights).groupby(cells, observed=False).sum())
        np.testing.assert_allclose(commonest[place], max(pd.Series(weights).groupby(column).sum(), default=0))
