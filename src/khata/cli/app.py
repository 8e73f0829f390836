"""The `khata` command and its subcommands."""

import typer

from khata.cli.check import check
from khata.cli.compare import compare
from khata.cli.dataset import dataset
from khata.cli.evaluate import evaluate
from khata.cli.importing import import_cases
from khata.cli.interrupts import InterruptibleGroup
from khata.cli.listing import list_tasks
from khata.cli.play import play
from khata.cli.replay import replay
from khata.cli.report import report
from khata.cli.serve import serve
from khata.cli.train import train

app = typer.Typer(
    help="Train and grade AI agents on Indian small-business finance.",
    cls=InterruptibleGroup,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # Rich's help would triple the start-up time
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command("list")(list_tasks)
app.command("eval")(evaluate)
app.command()(compare)
app.command()(report)
app.command()(replay)
app.command()(check)
app.command()(play)
app.command()(serve)
app.command("import")(import_cases)
app.command()(dataset)
app.command()(train)
