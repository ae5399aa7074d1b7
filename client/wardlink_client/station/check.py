"""All that a site can check by itself before a run."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from wardlink_client.flower.agent import connection_problem
from wardlink_client.station.dossier import Dossier
from wardlink_client.station.home import SiteHome
from wardlink_client.station.reading import read_table_for
from wardlink_common.devices import gpu_present, using_device
from wardlink_common.errors import WardlinkError
from wardlink_common.study import Study, load_study


@dataclass(frozen=True)
class Finding:
    subject: str
    fine: bool
    text: str


def check_site(home: SiteHome, study_file: Path | None) -> Iterator[Finding]:
    checks: dict[str, Callable[[SiteHome], str]] = {
        "keys": _keys,
        "ledger": lambda home: f"intact, with {home.ledger.verify()['number']} entries",
        "device": _device,
        "connection and clock": _connection,
    }
    if study_file is not None:
        checks[f"data for {study_file}"] = partial(_data, study=load_study(study_file))
    elif waiting := [each for each in Dossier.all(home) if each.standing()[0] == "pending" and not each.obstacle()]:
        checks |= {f"data for {each.proposal.title}": partial(_data, study=each.proposal.study) for each in waiting}
    else:
        checks["data"] = _tables
    for subject, check in checks.items():
        try:
            yield Finding(subject, True, check(home))
        except WardlinkError as problem:
            yield Finding(subject, False, str(problem))


def _keys(home: SiteHome) -> str:
    fingerprint = home.card.fingerprint
    if os.name == "posix" and home.keys_file.stat().st_mode & 0o077:
        raise WardlinkError(f"other users may read {home.keys_file}. Run `chmod 600` on it.")
    return f"readable only by their owner; fingerprint {fingerprint}"


def _device(home: SiteHome) -> str:
    device = home.settings.device
    with using_device(device):
        return "the CPU" if device == "cpu" or not gpu_present() else "a GPU is present"


def _connection(home: SiteHome) -> str:
    if problem := connection_problem(home.invite, home.identity):
        raise WardlinkError(problem)
    return f"{home.invite.address} has the right certificate, knows this site, and agrees on the time"


def _tables(home: SiteHome) -> str:
    settings = home.settings
    for table in [home.table_for(study) for study in [*settings.studies, *([""] if settings.table else [])]]:
        if not os.access(table, os.R_OK):
            raise WardlinkError(f"{table} is missing, or this user may not read it.")
    return "no study awaits approval, so the tables were not opened. To check one against a study, give --study."


def _data(home: SiteHome, study: Study) -> str:
    cohort, notes = read_table_for(home, study, home.table_for(study.name))
    counts = "; ".join([f"{cohort.patients} patients", *(f"{what}: {count}" for what, count in cohort.tallies.items())])
    return "\n".join([counts, *notes])
