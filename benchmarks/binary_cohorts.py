"""What the binary benchmarks share: cohorts with columns `id`, `site` and `event`, and the pooled peers."""

import tarfile
from typing import Any

import numpy as np
import pandas as pd
from peers.xgboost import tuned
from public_data import PUBLIC_DATA
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

import wardlink
from wardlink_simulations.cohorts.papers import paper_cohort

KEYS = ["id", "site", "event"]


def binary_study(table: pd.DataFrame, cross_site: bool, **learners: Any) -> dict[str, Any]:
    """Every other column is a feature."""
    features = {
        name: {} if pd.api.types.is_numeric_dtype(values) else {"levels": sorted(values.dropna().unique())}
        for name, values in table.drop(columns=KEYS).items()
    }
    outcome, validation = {"kind": "binary", "event": "event"}, {"cross_site": cross_site}
    return {
        "name": "benchmark",
        "id": "id",
        "outcome": outcome,
        "features": features,
        "learners": learners,
        "validation": validation,
    }


def eicu() -> pd.DataFrame:
    folder = PUBLIC_DATA / "studies" / "eicu"
    table = pd.concat([pd.read_csv(path).assign(site=path.stem) for path in sorted(folder.glob("*.csv"))])
    table = table.rename(columns={"stay_id": "id", "died": "event"}).reset_index(drop=True)
    return table[[*KEYS, *wardlink.load_study(folder / "study.toml").features]]


def physionet() -> pd.DataFrame:
    """The lowest, highest and last value of each series. The sites are the four types of unit."""
    folder = PUBLIC_DATA / "tables" / "physionet2012"
    with tarfile.open(folder / "set-a.tar.gz") as archive:
        readings = [
            (int(entry.name[-10:-4]), *line.split(",")[1:])
            for entry in archive
            if entry.isfile()
            for line in archive.extractfile(entry).read().decode().splitlines()[2:]
        ]
    series = pd.DataFrame(readings, columns=["id", "name", "value"]).astype({"value": float}).query("value >= 0")
    wide = series.groupby(["id", "name"]).value.agg(["min", "max", "last"]).unstack()
    fixed = ["Age", "Gender", "Height", "ICUType", "MechVent"]
    table = wide.drop(columns=fixed, level=1)
    table.columns = [f"{name}_{summary}" for summary, name in table.columns]
    table = table.join(wide["last"][fixed].fillna({"MechVent": 0}))
    died = pd.read_csv(folder / "Outcomes-a.txt", index_col="RecordID")["In-hospital_death"]
    return table.assign(site="unit" + table.pop("ICUType").astype(int).astype(str), event=died).reset_index()


def nsclc() -> pd.DataFrame:
    paths = sorted((PUBLIC_DATA / "tables" / "nsclc_radiomics").glob("*.csv.gz"))
    table = pd.concat([pd.read_csv(path).copy().assign(site=path.name.split(".")[0]) for path in paths])
    table = table.filter(regex="^(?!logit_|general_info_)").dropna(subset="surv2yr").reset_index(drop=True)
    return table.assign(id=table.index, event=1 - table.pop("surv2yr").astype(int))


def rotterdam() -> pd.DataFrame:
    """Death during follow-up, 1,272 events. The sites are drawn at random."""
    table = pd.read_csv(PUBLIC_DATA / "tables" / "rotterdam_gbsg" / "rotterdam.csv")
    table = table.rename(columns={"pid": "id", "death": "event"})
    table["site"] = np.random.default_rng(0).choice(list("abcdefgh"), len(table))
    return table[[*KEYS, "year", "age", "meno", "size", "grade", "nodes", "pgr", "er", "hormon", "chemo"]]


def stop_covid(patients: int = 5075, sites: int = 68) -> pd.DataFrame:
    return paper_cohort("stop-covid", patients=patients, sites=sites).drop(columns=["days", "admitted"])


def thresholds(patients: int = 10_000) -> pd.DataFrame:
    """Steps, a three-way interaction, a skewed column and informative gaps: a design that suits trees."""
    random = np.random.default_rng(0)
    x = random.normal(size=(patients, 20))
    x[:, 14:] = x[:, 14:] > 0.5
    log_odds = 1.2 * (x[:, 0] > 0.5) + 0.8 * np.abs(x[:, 1]) + x[:, 2] * x[:, 14] + 0.6 * x[:, 5] + np.sin(2 * x[:, 6])
    log_odds += 2 * (x[:, 3] > 0) * (x[:, 4] < 0) * (x[:, 7] > -0.5) + 0.5 * x[:, 15] - 3.2
    x[:, 5] = np.exp(x[:, 5])
    x[(x[:, 0] < 0) & (random.random(patients) < 0.5), 0] = np.nan
    x[random.random(patients) < 0.2, 6] = np.nan
    event = random.logistic(size=patients) < log_odds
    return pd.DataFrame(x).add_prefix("x").assign(id=range(patients), site=np.arange(patients) % 5, event=event * 1)


def as_matrix(table: pd.DataFrame) -> pd.DataFrame:
    return pd.get_dummies(table.drop(columns=KEYS), dtype=float)


def peer_scores(table: pd.DataFrame, tested: pd.Series) -> dict[str, np.ndarray]:
    """Pooled models' scores for the `tested` rows. All have settings that beat their defaults on clinical tables."""
    filled = SimpleImputer(strategy="median", add_indicator=True)
    ridge = GridSearchCV(LogisticRegression(max_iter=500), {"C": [0.003, 0.03, 0.3]}, scoring="neg_log_loss", cv=3)
    peers = {
        "XGBoost": tuned(n_jobs=1),
        "XGBoost, defaults": XGBClassifier(n_jobs=1),
        "scikit-learn forest": RandomForestClassifier(200, min_samples_leaf=5, random_state=0),
        "scikit-learn logistic": make_pipeline(filled, StandardScaler(), ridge),
    }
    x = as_matrix(table).to_numpy()
    return {
        name: peer.fit(x[~tested], table.event[~tested]).predict_proba(x[tested])[:, 1] for name, peer in peers.items()
    }
