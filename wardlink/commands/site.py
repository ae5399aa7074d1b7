"""`wardlink site ...`"""

import datetime
import getpass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wardlink.passphrases import BackupFile, passphrase
from wardlink_common.errors import WardlinkError

if TYPE_CHECKING:
    from wardlink_client.station.home import SiteHome

commands, site = typer.Typer(), typer.Typer(no_args_is_help=True)
commands.add_typer(site, name="site", help="Set up and run a hospital's site.")
Folder = Annotated[Path, typer.Argument(metavar="SITE", help="The site's folder.")]
StudyName = Annotated[str, typer.Argument(help="The study's name, or the id of one proposal.")]
APPROVAL_DAYS = 90


def _open(folder: Path) -> "SiteHome":
    from wardlink_client.station.home import SiteHome

    return SiteHome.open(folder)


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container may run under an id that has no name
        return ""


def _show_card(home: "SiteHome") -> None:
    typer.echo(f"Send {home.card_file} to the coordinator. It holds no secret.")
    typer.echo(f"This site's fingerprint:       {home.card.fingerprint}")
    typer.echo(f"The coordinator's fingerprint: {home.invite.fingerprint}")


@site.command()
def init(
    folder: Folder,
    name: Annotated[str, typer.Option(help="The site's name in the federation.")],
    invite: Annotated[Path, typer.Option(help="The coordinator's invite.toml.")],
    table: Annotated[Path | None, typer.Option(help="The site's table, or its mapping file.")] = None,
) -> None:
    """Make the site's keys and settings. The keys never leave the folder."""
    from wardlink_client.station.home import SiteHome
    from wardlink_common.enrolment.documents import Invite

    _show_card(SiteHome.create(folder, name, Invite.load(invite), table))


@site.command()
def start(folder: Folder) -> None:
    """Connect to the coordinator and serve approved studies, until stopped. No inbound port is opened."""
    from wardlink_client.station.service import serve_site

    serve_site(_open(folder))


@site.command()
def approve(
    folder: Folder,
    study: StudyName,
    yes: Annotated[bool, typer.Option("--yes", help="Ask nothing.")] = False,
    table: Annotated[Path | None, typer.Option(help="This study's table, in place of site.toml's.")] = None,
    purpose: Annotated[str, typer.Option(help="By default, the proposal's.")] = "",
    investigator: Annotated[str, typer.Option(help="By default, the proposal's.")] = "",
    ethics: Annotated[str, typer.Option(help="The ethics reference. By default, the proposal's.")] = "",
    approver: Annotated[str, typer.Option(help="Who approves. By default, the user's account.")] = "",
    expires: Annotated[
        datetime.datetime | None, typer.Option(formats=["%Y-%m-%d"], help=f"By default, in {APPROVAL_DAYS} days.")
    ] = None,
    keep_snapshot: Annotated[
        bool, typer.Option("--keep-snapshot", help="Renew the approval on the same data, so that a run can go on.")
    ] = False,
    accept_small_difference: Annotated[
        bool, typer.Option("--accept-small-difference", help="Approve a cohort that is nearly an earlier one.")
    ] = False,
) -> None:
    """Show what a proposed study would use and send, then approve it on a snapshot of the data."""
    from wardlink_client.station.dossier import Dossier, today

    dossier = Dossier.named(_open(folder), study)[-1]
    from wardlink_client.station.approving import Particulars, draft_approval
    from wardlink_client.station.service import keeping_log

    last_day = expires.date() if expires else today() + datetime.timedelta(days=APPROVAL_DAYS)
    given = Particulars(purpose, investigator, ethics, approver or _user(), last_day)
    with keeping_log(dossier.home):  # reading images takes a while, and says how far it is
        draft = draft_approval(dossier, given, table, keep_snapshot)
    typer.echo(draft.sheet)
    if draft.approval.small_differences and not accept_small_difference:
        if yes:
            raise WardlinkError(
                f"Not approved. {draft.approval.small_differences[0]} Subtracting the two runs could expose them. "
                "If that is acceptable, add --accept-small-difference."
            )
        typer.confirm("Do you accept that the patients in that small difference could be exposed?", abort=True)
    if not yes:
        typer.confirm("Approve this study?", abort=True)
    draft.sign()
    typer.echo(f"Approved {dossier.proposal.title}. The sheet for the file is {dossier.sheet_file}.")


@site.command()
def withdraw(folder: Folder, study: StudyName) -> None:
    """Withdraw from a study, even in mid-run, or decline it."""
    from wardlink_client.station.dossier import Dossier

    for dossier in Dossier.named(_open(folder), study):
        dossier.withdraw(_user())
        typer.echo(f"Withdrew from {dossier.proposal.title}.")


@site.command()
def purge(folder: Folder, study: StudyName) -> None:
    """Delete a study's snapshots and caches, which ends its approval. The ledger stays."""
    from wardlink_client.station.dossier import purge_study

    for purged in purge_study(_open(folder), study, _user()):
        typer.echo(f"Purged {purged}.")


@site.command()
def status(folder: Folder) -> None:
    """Show the connection and each proposed study. Exits with 1 unless the agent is connected."""
    from wardlink_client.station.dossier import Dossier
    from wardlink_client.station.service import agent_state

    home = _open(folder)
    agent = agent_state(home)
    typer.echo(f"Site {home.card.name}: {agent}\nFingerprint: {home.card.fingerprint}")
    for dossier in Dossier.all(home):
        (state, approval), obstacle = dossier.standing(), dossier.obstacle()
        detail = f", through {approval.expires}" if approval else ""
        typer.echo(f"Study {dossier.proposal.title}: " + (f"lapsed, as {obstacle}" if obstacle else state + detail))
    raise typer.Exit(agent != "connected")


@site.command()
def check(
    folder: Folder,
    study: Annotated[Path | None, typer.Option(help="A study file. By default, each that awaits approval.")] = None,
) -> None:
    """Check the keys, ledger, device, connection, clock and data. Nothing about the data is sent."""
    from wardlink_client.station.check import check_site

    failed = False
    for finding in check_site(_open(folder), study):
        text = finding.text.replace("\n", "\n" + " " * 11)
        typer.echo(f"{'ok     ' if finding.fine else 'PROBLEM'}  {finding.subject}: {text}")
        failed = failed or not finding.fine
    raise typer.Exit(failed)


@site.command()
def ledger(
    folder: Folder,
    entries: Annotated[bool, typer.Option("--entries", help="List every entry.")] = False,
    show: Annotated[int | None, typer.Option(help="Show this entry's message, or its approval sheet.")] = None,
    verify: Annotated[bool, typer.Option("--verify", help="Check the hash chain and every message.")] = False,
    head: Annotated[str | None, typer.Option(help="Also check that this hash, noted earlier, is still there.")] = None,
) -> None:
    """Summarise, list or verify the record of all that left this site."""
    from wardlink_client.station import ledger_view

    record = _open(folder).ledger
    if verify or head:
        last = record.verify(head)
        typer.echo(f"The ledger is intact, with {last['number']} entries. Note its head elsewhere: {last['hash']}")
    elif show is not None:
        typer.echo(ledger_view.show(record, show))
    else:
        lines = map(ledger_view.line, record.entries()) if entries else ledger_view.summary(record)
        typer.echo("\n".join(lines) or "Nothing has left this site.")


@site.command()
def rotate(folder: Folder) -> None:
    """Replace the site's key. The coordinator then needs the new .pub file, and approvals lapse."""
    home = _open(folder)
    home.rotate()
    _show_card(home)


@site.command()
def trust(folder: Folder, invite: Annotated[Path, typer.Argument(help="The coordinator's new invite.toml.")]) -> None:
    """Take a new invitation, after the coordinator has replaced its keys."""
    from wardlink_common.enrolment.documents import Invite

    home = _open(folder)
    home.trust(Invite.load(invite))
    typer.echo(f"Confirm this fingerprint with the coordinator: {home.invite.fingerprint}")


@site.command()
def backup(folder: Folder, file: BackupFile) -> None:
    """Save the keys and settings, encrypted under a passphrase. It holds no patient data, and no ledger."""
    from wardlink_common.enrolment.backup import back_up

    back_up(folder, _open(folder).lasting_files, file, passphrase(new=True))
    typer.echo(f"Wrote {file}.")


@site.command()
def restore(folder: Folder, file: BackupFile) -> None:
    """Make a site's folder from a backup."""
    from wardlink_common.enrolment import backup

    backup.restore(file, folder, passphrase(new=False))
    typer.echo(f"Restored {folder}. Fingerprint: {_open(folder).card.fingerprint}")
