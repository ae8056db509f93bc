"""The napari-hws command. Each subcommand has a module of its own and a line in COMMANDS."""

import io
import sys
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path

import typer

from napari_hws.cli import cut, detect, evaluate, export, learn, report, saliency, segment, window
from napari_hws.cli.progress import complain
from napari_hws.core.errors import InputError
from napari_hws.core.memory import OUT_OF_MEMORY

COMMANDS: dict[str, Callable[..., None]] = {
    "open": window.window,
    "segment": segment.segment,
    "detect": detect.detect,
    "learn": learn.learn,
    "export": export.export,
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
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")  # a file's name may be in any script
    try:
        app(_with_command(words), prog_name="napari-hws")
    except (InputError, OSError, MemoryError) as error:
        complain(OUT_OF_MEMORY if isinstance(error, MemoryError) else str(error))
        sys.exit(1)


def _with_command(words: list[str]) -> list[str]:
    """Put "open" before arguments that name no command. A mistyped command is left to typer."""
    is_command = len(words) > 1 and words[0].isalpha() and not Path(words[0]).exists()
    if is_command or (words and words[0] in (*COMMANDS, "-h", "--help")):
        return words
    return ["open", *words]
