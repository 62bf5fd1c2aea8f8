"""Columns by which another system says that a row is not for everyone to see."""

from collections.abc import Callable, Collection, Mapping

# Whether a value, in lower case and perhaps empty, keeps its row out.
Mark = Callable[[str], bool]

# MySQL writes a date of zeros for none.
_NO = frozenset(("", "false", "f", "no", "n", "0", "0.0", "0000-00-00", "0000-00-00 00:00:00"))
_GONE = ("deleted", "removed", "trash", "trashed")
_STATE = "status state post_status"


def _marks(names: str, mark: Mark) -> dict[str, Mark]:
    return dict.fromkeys(names.split(), mark)


def _flags(words: str, *, withheld_if: bool) -> dict[str, Mark]:
    names = " ".join(f"{word} is_{word} {word}_at {word}_on" for word in words.split())
    return _marks(names, lambda value: (value not in _NO) is withheld_if)


def _only(names: str, words: str) -> dict[str, Mark]:
    """Every system has words and numbers of its own, so one that is unknown keeps its row out."""
    allowed = {"", *words.split()}
    return _marks(names, lambda value: value not in allowed)


ANY_ROW = _flags("deleted removed discarded trashed", withheld_if=True) | _marks(
    _STATE, _GONE.__contains__
)
FOLLOW = (
    ANY_ROW
    | _flags("pending unfollowed", withheld_if=True)
    | _flags("accepted approved confirmed", withheld_if=False)
    | _only(_STATE, "active accepted approved confirmed following followed")
)
MEMBER = (
    ANY_ROW
    | _flags("pending left banned", withheld_if=True)
    | _flags("accepted approved confirmed", withheld_if=False)
    | _only(_STATE, "active accepted approved confirmed joined member admin owner")
)
POST = (
    ANY_ROW
    | _flags("private protected hidden draft", withheld_if=True)
    | _flags("public published posted visible", withheld_if=False)
    | _only(_STATE, "public publish published posted active approved visible live")
    | _only("visibility privacy audience", "public everyone")
)


def find_mark(
    marks: Mapping[str, Mark], cells: Mapping[str, str], public: Collection[str]
) -> str | None:
    """The first `column=value` that keeps the row out, unless `--public` names its value."""
    for column, cell in cells.items():
        if cell not in public and marks[column](cell.lower()):
            return f"{column}={cell}"
    return None
