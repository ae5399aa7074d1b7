"""Each module has a Typer named `commands`. It imports what it needs when it runs, so that `--help` answers at once."""
