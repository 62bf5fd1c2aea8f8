"""What `fanline up` shows in the terminal."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.text import Text

# No wrapping, so that a command can be copied; no markup, since paths and logs are not ours.
console = Console(soft_wrap=True, markup=False, highlight=False, emoji=False)


@contextmanager
def step(description: str) -> Iterator[None]:
    started = time.monotonic()
    with console.status(Text(description)):
        yield
    done(description, f"{time.monotonic() - started:.1f} s")


def done(description: str, detail: str = "") -> None:
    console.print(Text.assemble(("  ok  ", "green"), description, (f"  {detail}".rstrip(), "dim")))


def note(message: str) -> None:
    console.print(Text.assemble(("  ..  ", "yellow"), message))


def summary(title: str, rows: dict[str, str]) -> None:
    console.print(f"\n{title}\n", style="bold")
    for label, value in rows.items():
        console.print(Text.assemble((f"  {label:<10}", "dim"), value))
    console.print()
