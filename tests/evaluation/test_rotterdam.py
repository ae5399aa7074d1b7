"""The STRATOS tutorial's external validation: a Cox model from Rotterdam, tested on GBSG."""

import numpy as np
import pandas as pd
import statsmodels.api as sm

from fixed_models import linear_model, validate_at
from support import public_data, study_for


def prepared(table, size, years, event):
    """Five years of follow-up; nodes capped at 19, in a restricted cubic spline with knots 0, 1 and 9."""
    nodes = table.nodes.clip(upper=19)
    cubes = [(nodes - knot).clip(lower=0) ** 3 for knot in (0, 1, 9)]
    return pd.DataFrame(
        {
            "xmedium": (size == 1) * 1,
            "xlarge": (size == 2) * 1,
            "xgrade": (table.grade == 3) * 1,
            "xnodes": nodes,
            "xspline": (cubes[0] - cubes[1] * 9 / 8 + cubes[2] / 8) / 81,
            "time": years.clip(upper=5),
            "event": event * (years <= 5),
            "id": table.pid,
            "site": "one",
        }
    )


def test_the_published_figures():
    folder = public_data("tables/rotterdam_gbsg")
    early, late = pd.read_csv(folder / "rotterdam.csv"), pd.read_csv(folder / "gbsg.csv")
    days = early.dtime.where((early.recur == 0) & (early.death == 1), early.rtime)
    sizes = early["size"].map({"<=20": 0, "20-50": 1, ">50": 2})
    rotterdam = prepared(early, sizes, days / 365.25, early.recur | early.death)
    gbsg = prepared(late, np.searchsorted([20, 50], late["size"]), late.rfstime / 365.25, late.status)

    design = rotterdam.filter(like="x")
    cox = sm.PHReg(rotterdam.time, design, rotterdam.event, ties="efron").fit()
    relative = np.exp(design @ cox.params)
    hazard = sum(  # Efron's baseline, as R's survfit gives for an Efron fit
        1 / (relative[rotterdam.time >= time].sum() - tied.sum() * rank / len(tied))
        for time, tied in relative[rotterdam.event == 1].groupby(rotterdam.time)
        for rank in range(len(tied))
    )
    coefficients = dict(zip(design, cox.params, strict=True))
    model = linear_model(study_for(gbsg, horizon=5), {"cox": coefficients}, np.log(hazard / 5))

    found = validate_at(model, gbsg)["external"]["ensemble"]
    print(found)
    assert (round(found["c_index"], 2), round(found["uno_c"], 2)) == (0.65, 0.64)
    assert (round(found["observed_expected"], 3), round(found["calibration_slope"], 3)) == (1.017, 1.056)
