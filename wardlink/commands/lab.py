"""The simulation lab: `wardlink generate`, `split`, `rehearse` and `experiment`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

import wardlink
from wardlink.summary import print_summary
from wardlink_common.errors import WardlinkError

commands = typer.Typer()
PANEL = "Simulation lab"
Out = Annotated[Path, typer.Option(help="The folder to write to.")]
Cohort = Literal["michigan-linear", "michigan-nonlinear", "three-site-ct", "stop-covid", "iran-uk", "mount-sinai"]
Differ = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME=SD",
        help="How much sites differ in size, case_mix, baseline_risk, censoring, missingness or scanner.",
    ),
]


@commands.command(rich_help_panel=PANEL)
def generate(
    cohort: Cohort,
    out: Out,
    patients: Annotated[int | None, typer.Option(min=10, help="The paper's number if not given.")] = None,
    sites: Annotated[int | None, typer.Option(min=1)] = None,
    censoring: Annotated[float | None, typer.Option(min=0, max=0.99, help="The share lost to follow-up.")] = None,
    missing: Annotated[float, typer.Option(min=0, max=0.99, help="Michigan: the share missing at random.")] = 0,
    differ: Differ = None,
    seed: int = 0,
) -> None:
    """Generate a cohort shaped like a published study's, as one table a site."""
    from wardlink_simulations.cohorts.named import named_cohort
    from wardlink_simulations.splitting import write_sites

    paths = write_sites(named_cohort(cohort, seed, patients, sites, censoring, missing, differ or []), out)
    typer.echo(f"Wrote {len(paths)} sites to {out}")


@commands.command(rich_help_panel=PANEL)
def split(
    table: Path,
    out: Out,
    by: Annotated[str | None, typer.Option(help="One site for each value of this column.")] = None,
    sites: Annotated[int | None, typer.Option(min=1, help="This many sites, at random.")] = None,
    skew: Annotated[str | None, typer.Option(help="Make their sizes, and their mix of this column, differ.")] = None,
    id_column: Annotated[str | None, typer.Option("--id", help="Keep each patient's rows together.")] = None,
    seed: int = 0,
) -> None:
    """Split one table into sites: by a column, evenly, or skewed."""
    from wardlink_client.tables.reading import read_table
    from wardlink_simulations.splitting import split_at_random, split_by_column, write_sites

    if (by is None) == (sites is None) or (by and (skew or id_column)):
        raise WardlinkError(
            "Give either --by COLUMN alone, or --sites N with an optional --skew COLUMN and --id COLUMN."
        )
    whole = read_table(table, str(table), wanted=[name for name in (by, skew, id_column) if name])
    parts = split_at_random(whole, sites, seed, id_column, skew) if sites else split_by_column(whole, by or "")
    typer.echo(f"Wrote {len(write_sites(parts, out))} sites to {out}")


@commands.command(rich_help_panel=PANEL)
def rehearse(
    study: Path,
    out: Out,
    patients: Annotated[int, typer.Option(min=10, help="At all the sites together.")] = 2000,
    sites: Annotated[int, typer.Option(min=1, help="Besides those that the study names as external.")] = 4,
    delay_ms: Annotated[float, typer.Option(min=0, help="The round trip to the slowest site.")] = 50,
    mbit: Annotated[float, typer.Option(min=0.01, help="The slowest site's bandwidth, in Mbit/s.")] = 20,
    differ: Differ = None,
    seed: int = 0,
) -> None:
    """From a study file alone: made-up tables, a data dictionary for sites, a trial run and its cost."""
    from wardlink.progress import round_progress
    from wardlink_simulations.cohorts.named import parse_differences
    from wardlink_simulations.rehearsal import rehearse_study

    definition, differences = wardlink.load_study(study), parse_differences(differ or [])
    with round_progress(True) as on_round:
        results, cost = rehearse_study(definition, out, patients, sites, differences, seed, on_round)
    print_summary(results, out)
    typer.echo(f"Data dictionary for the sites: {out / 'dictionary.csv'}\n\n{cost.describe(delay_ms, mbit)}")
    typer.echo("The data are made up, so the accuracy above says nothing about the real study.")


@commands.command(rich_help_panel=PANEL)
def experiment(
    study: Path,
    tables: list[Path],
    out: Out,
    site_column: Annotated[str | None, typer.Option(help="Split the rows into sites by this column.")] = None,
    repeats: Annotated[int, typer.Option(min=1, help="Each holds back other patients.")] = 10,
    test_share: Annotated[float, typer.Option(help="Of each site's patients, held back in each repeat.")] = 0.2,
    jobs: Annotated[int, typer.Option(min=1, help="Repeats to run at once.")] = 2,
    seed: int = 0,
    min_patients: Annotated[int, typer.Option(min=1, help="The simulated sites' privacy minimum.")] = 10,
) -> None:
    """Compare local, federated and pooled training over repeated splits. It resumes if rerun."""
    summary = wardlink.experiment(
        study,
        tables,
        out=out,
        site_column=site_column,
        repeats=repeats,
        test_share=test_share,
        jobs=jobs,
        seed=seed,
        min_patients=min_patients,
        on_done=lambda done, total: typer.echo(f"{done} of {total} repeats done", err=True),
    )
    typer.echo(f"{summary.to_string(index=False, float_format='%.3f', na_rep='-')}\n\nTables and plot: {out}")
