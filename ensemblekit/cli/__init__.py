"""The `ensemblekit` command."""

import typer

from ensemblekit.cli.demo import demo

app = typer.Typer(help="Fast ensemble learning, composed from plugins.", no_args_is_help=True, add_completion=False)
app.callback()(lambda: None)  # keeps each command under its name
app.command()(demo)
