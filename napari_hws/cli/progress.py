"""What the commands say while they work."""

import re
import sys
from collections.abc import Iterable, Iterator

from napari_hws.batch.tasks import Item, Outcome, Value


def complain(message: str) -> None:
    """Print one line on standard error, as plain text."""
    print("napari-hws:", " ".join(message.splitlines()), file=sys.stderr)


def complain_about(item: object, error: str) -> None:
    """Print an item's error, led by the item's name unless the error starts with its path."""
    starts_with_item = re.match(
        rf"(Cannot read |Cannot open )?(\S*[/\\])?{re.escape(str(item))}[: ]", error
    )
    complain(error if starts_with_item else f"{item}: {error}")


def with_progress(
    outcomes: Iterable[Outcome[Item, Value]], total: int, title: str = ""
) -> Iterator[Outcome[Item, Value]]:
    """Pass the outcomes on, under a progress bar, and print a line for each failure.

    Where standard error is not a terminal, each finished item gets a line instead of the bar.
    """
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True, soft_wrap=True, markup=False, highlight=False, emoji=False)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    bar = Progress(
        *columns,
        console=console,
        disable=not console.is_terminal,
        redirect_stdout=sys.stdout.isatty(),  # else what is piped would go to the screen
    )
    with bar:
        task = bar.add_task(title or "Images", total=total)
        stage = title and f"{title}: "
        for count, outcome in enumerate(outcomes, 1):
            if outcome.error is not None:
                complain_about(outcome.item, outcome.error)
            elif total > 1 and not console.is_terminal:
                print(f"{count}/{total} {stage}{outcome.item}", file=sys.stderr)
            bar.advance(task)
            yield outcome
