"""Columns by which another system says that a row is not for everyone to see."""

from collections.abc import Callable, Collection, Mapping

# Whether a value, in lower case and not empty, keeps its row out.
Mark = Callable[[str], bool]

# MySQL writes a date of zeros for none.
_NO = frozenset(("false", "f", "no", "n", "0", "0.0", "0000-00-00", "0000-00-00 00:00:00"))
_GONE = "deleted removed trash trashed"


def _marks(names: str, mark: Mark) -> dict[str, Mark]:
    return dict.fromkeys(names.split(), mark)


def _flags(words: str, *, withheld_if: bool) -> dict[str, Mark]:
    names = " ".join(f"{word} is_{word} {word}_at {word}_on" for word in words.split())
    return _marks(names, lambda value: (value not in _NO) is withheld_if)


def _states(words: str) -> dict[str, Mark]:
    return _marks("status state post_status", frozenset(words.split()).__contains__)


ANY_ROW = _flags("deleted removed discarded trashed", withheld_if=True) | _states(_GONE)
FOLLOW = (
    ANY_ROW
    | _flags("pending unfollowed", withheld_if=True)
    | _flags("accepted approved", withheld_if=False)
    | _states(f"{_GONE} pending requested rejected declined blocked muted")
)
MEMBER = (
    ANY_ROW
    | _flags("pending left banned", withheld_if=True)
    | _flags("accepted approved", withheld_if=False)
    | _states(f"{_GONE} pending requested invited rejected declined left banned blocked")
)
POST = (
    ANY_ROW
    | _flags("private protected hidden draft", withheld_if=True)
    | _flags("public published visible", withheld_if=False)
    | _states(f"{_GONE} private direct hidden draft pending scheduled unpublished spam")
    # Systems number their levels differently, so only a word counts as public.
    | _marks("visibility privacy audience", lambda value: value not in ("public", "everyone"))
)


def find_mark(
    marks: Mapping[str, Mark], cells: Mapping[str, str], public: Collection[str]
) -> str | None:
    """The first `column=value` that keeps the row out, unless `--public` names its value."""
    for column, cell in cells.items():
        if cell not in public and marks[column](cell.lower()):
            return f"{column}={cell}"
    return None
