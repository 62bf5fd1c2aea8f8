from typing import NamedTuple


class LivePosition(NamedTuple):
    """What a live cursor holds: from where a stream has to go on so that nothing is lost."""

    generation: int
    version: int
    """Of the viewer's relationships."""
    time: int
    """The database's, in microseconds, from before a publish or a page's first read."""
