"""`wardlink check-learner`"""

from typing import Annotated, Literal

import typer

from wardlink_common.errors import WardlinkError

commands = typer.Typer()


@commands.command()
def check_learner(
    name: Annotated[str, typer.Argument(help="Its name in the entry-point group wardlink.learners.")],
    kind: Annotated[Literal["survival", "binary"], typer.Option(help="The outcome to try it on.")] = "survival",
) -> None:
    """Check that your own installed learner can join the ensemble."""
    from wardlink_common.plugins import installed_learners
    from wardlink_simulations import conformance

    installed = installed_learners()
    if name not in installed:
        raise WardlinkError(f"No package installs a learner '{name}'. Installed: {', '.join(installed) or 'none'}.")
    found = conformance.check_learner(installed[name](), kind)
    typer.echo(f"'{name}' conforms. Its C on a generated cohort is {found:.3f}.")
