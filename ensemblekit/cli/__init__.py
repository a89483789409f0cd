"""The `ensemblekit` command."""

import typer

from ensemblekit.cli.demo import demo
from ensemblekit.cli.new_plugin import new_plugin
from ensemblekit.cli.plugins import plugins

app = typer.Typer(help="Fast ensemble learning, composed from plugins.", no_args_is_help=True, add_completion=False)
app.command()(demo)
app.command()(plugins)
app.command()(new_plugin)
