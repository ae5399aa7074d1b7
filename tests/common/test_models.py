import numpy as np
import pytest

from wardlink_common.models.layers import Layers
from wardlink_common.models.linear import Fourier, Linear
from wardlink_common.models.network import Network
from wardlink_common.models.quadratic import Quadratic
from wardlink_common.models.trees import EDGES, Bins, Splits, Trees

RANDOM = np.random.default_rng(0)
FORMS = [
    Linear(columns=4),
    Fourier(columns=4, directions=RANDOM.normal(size=(4, 3)).astype("f4"), phases=np.ones(3, "f4")),
    Quadratic(columns=4, paired=np.array([0, 2, 3])),
    Network(columns=np.array([0, 1, 3]), hidden=2),
    Layers(
        towers=(np.array([0, 1]), np.array([3])),
        hidden=(3, 2),
        activation="tanh",
        wide=np.array([1, 2]),
        origin=RANDOM.normal(0, 0.3, 38).astype("f4"),
    ),
]


@pytest.mark.parametrize("form", FORMS, ids=lambda form: type(form).__name__)
def test_gradient_is_the_numerical_derivative(form):
    random = np.random.default_rng(1)
    inputs = form.inputs(random.normal(size=(30, 4)).astype("f4"))
    weights = random.normal(0, 0.5, (2, form.size)).astype("f4")

    def loss(at):
        return (form.scores(inputs, at.astype("f4")) ** 2).sum(axis=1) / 2

    numerical = np.array(
        [(loss(row + 0.01 * np.eye(form.size)) - loss(row - 0.01 * np.eye(form.size))) / 0.02 for row in weights]
    )
    np.testing.assert_allclose(form.gradient(inputs, weights, lambda scores: scores), numerical, atol=0.01, rtol=0.002)


def test_a_tree_sends_values_above_the_edge_right():
    edges = np.full((2, EDGES), np.inf, "f4")
    edges[:, :2] = [[0, 1], [5, 6]]
    splits = Splits(column=np.array([[0, -1, 1]], "i2"), edge=np.array([[1, 0, 0]], "u1"))
    tree = Trees(
        bins=Bins(edges=edges, gaps=np.full(2, -1)),
        splits=splits,
        values=np.array([[10, 99, 20, 30]], "f4"),
        gains=np.zeros((1, 3), "f4"),
    )
    assert tree.scores(np.array([[1, 9], [1.5, 5], [1.5, 5.5]], "f4")).tolist() == [10, 20, 30]
