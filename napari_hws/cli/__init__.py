"""The napari-hws command. Each subcommand has a module of its own and a line in COMMANDS."""

import sys
from collections.abc import Callable, Sequence
from importlib.metadata import version

import typer

from napari_hws.cli import cut, evaluate, report, saliency, segment, window
from napari_hws.cli.progress import complain
from napari_hws.core.errors import InputError

COMMANDS: dict[str, Callable[..., None]] = {
    "open": window.window,
    "segment": segment.segment,
    "cut": cut.cut,
    "saliency": saliency.saliency,
    "evaluate": evaluate.evaluate,
    "report": report.report,
}

app = typer.Typer(
    help="Hierarchical watersheds. With an image or nothing at all, opens the window.",
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for name, command in COMMANDS.items():
    app.command(name)(command)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit. A user's mistake gives one line and the status 1."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    if words == ["--version"]:
        print("napari-hws", version("napari-hws"))
        sys.exit(0)
    if not words or words[0] not in (*COMMANDS, "-h", "--help"):
        words.insert(0, "open")
    try:
        app(words, prog_name="napari-hws")
    except (InputError, OSError) as error:
        complain(str(error))
        sys.exit(1)
