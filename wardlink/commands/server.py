"""`wardlink server ...`"""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wardlink.passphrases import BackupFile, passphrase

if TYPE_CHECKING:
    from wardlink_server.coordinator.home import CoordinatorHome

commands, server = typer.Typer(), typer.Typer(no_args_is_help=True)
commands.add_typer(server, name="server", help="Set up and run a federation's coordinator.")
Folder = Annotated[Path, typer.Argument(metavar="FED", help="The coordinator's folder.")]


def _open(folder: Path) -> "CoordinatorHome":
    from wardlink_server.coordinator.home import CoordinatorHome

    return CoordinatorHome.open(folder)


def _show_invite(home: "CoordinatorHome") -> None:
    typer.echo(f"Send {home.invite_file} to each site. It holds no secret.\nFingerprint: {home.invite.fingerprint}")


@server.command()
def init(
    folder: Folder,
    host: Annotated[str, typer.Option(help="The name or address at which the sites reach this machine.")],
    port: Annotated[int, typer.Option(help="The port at which they reach it.")] = 8443,
) -> None:
    """Make the federation's keys and certificates, and the invitation for its sites."""
    from wardlink_server.coordinator.home import CoordinatorHome

    _show_invite(CoordinatorHome.create(folder, host, port))


@server.command()
def add(
    folder: Folder,
    cards: Annotated[list[Path], typer.Argument(metavar="NAME.pub...", help="The file that each site sent.")],
    replace: Annotated[bool, typer.Option("--replace", help="Take a new key for an enrolled name.")] = False,
) -> None:
    """Enrol sites. A running server admits them at once."""
    from wardlink_common.enrolment.documents import Card

    home = _open(folder)
    for card in [Card.load(path) for path in cards]:
        home.add(card, replace)
        typer.echo(f"Enrolled '{card.name}'. Confirm its fingerprint with the site: {card.fingerprint}")


@server.command(name="list")
def list_sites(folder: Folder) -> None:
    """List the enrolled sites and their fingerprints."""
    for card in _open(folder).sites().values():
        typer.echo(f"{card.fingerprint}  {card.name}")


@server.command()
def remove(folder: Folder, name: Annotated[str, typer.Argument(help="The site's name.")]) -> None:
    """Remove a site. A running server refuses it at once, and its studies stop."""
    _open(folder).remove(name)
    typer.echo(f"Removed '{name}'.")


@server.command()
def start(
    folder: Folder,
    listen: Annotated[str | None, typer.Option(help="The local address. By default all, or a loopback host.")] = None,
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="The local port, if it is forwarded.")] = None,
) -> None:
    """Serve the sites, until stopped. The port offers them five calls of Flower's Fleet API and nothing else."""
    home = _open(folder)
    from wardlink_server.flower.superlink import serve

    logger = logging.getLogger("wardlink_server")
    logger.addHandler(logging.StreamHandler())
    logger.setLevel(logging.INFO)
    serve(home, listen, port)


@server.command()
def status(folder: Folder) -> None:
    """Show who is online, who has approved, and whom each run waits for. Exits with 1 if the server is down."""
    home = _open(folder)
    from wardlink_server.coordinator.status import run_lines
    from wardlink_server.flower.resident_courier import online_sites

    invite, online = home.invite, online_sites(home)
    typer.echo(f"Server for {invite.address}: {'not running' if online is None else 'running'}")
    typer.echo(f"Fingerprint: {invite.fingerprint}")
    if home.certificate_file.exists():
        typer.echo(f"Certificate: valid until {home.certificate_end():%Y-%m-%d}; a running server renews it")
    for name in home.sites():
        typer.echo(f"Site {name}: {'online' if name in (online or ()) else 'offline'}")
    for line in run_lines(home):
        typer.echo(line)
    raise typer.Exit(online is None)


@server.command()
def renew(folder: Folder) -> None:
    """Renew the server's certificate now. Sites need do nothing."""
    home = _open(folder)
    home.renew()
    typer.echo(f"The certificate is valid until {home.certificate_end():%Y-%m-%d}.")


@server.command()
def rotate(folder: Folder) -> None:
    """Replace all the coordinator's keys. Every site then needs the new invitation, and approvals lapse."""
    home = _open(folder)
    home.rotate()
    _show_invite(home)
    typer.echo("Each site takes it with `wardlink site trust`.")


@server.command()
def backup(folder: Folder, file: BackupFile) -> None:
    """Save the keys and the enrolled sites, encrypted under a passphrase."""
    from wardlink_common.enrolment.backup import back_up

    back_up(folder, _open(folder).lasting_files, file, passphrase(new=True))
    typer.echo(f"Wrote {file}.")


@server.command()
def restore(folder: Folder, file: BackupFile) -> None:
    """Make a coordinator's folder from a backup."""
    from wardlink_common.enrolment import backup

    backup.restore(file, folder, passphrase(new=False))
    typer.echo(f"Restored {folder}. Fingerprint: {_open(folder).invite.fingerprint}")
