"""The progress bar that `verbose` shows."""

from collections.abc import Iterator
from contextlib import contextmanager

from ensemblekit.orchestration.run import Callback, Progress


@contextmanager
def progress_bar(title: str, is_shown: bool) -> Iterator[list[Callback]]:
    """The callbacks that drive a bar on standard error; none if it is not shown."""
    if not is_shown:
        yield []
        return
    from rich import console, progress  # slow to import, and rarely wanted

    columns = (
        progress.TextColumn(title),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(
        *columns, progress.TextColumn("{task.description}", markup=False), console=console.Console(stderr=True)
    ) as bar:
        task = bar.add_task("", total=None)

        def show(now: Progress) -> None:
            losses = "  ".join(f"{name} {value:.4g}" for name, value in now.metrics.items() if "_" in name)
            bar.update(task, completed=now.n_members, total=now.n_estimators, description=losses)

        yield [show]
