"""The cost of an operation: about how many objects it can return, with every list full."""

import math
from dataclasses import dataclass, field
from typing import Any

from graphql import FieldNode, GraphQLField, IntValueNode, VariableNode

from fanline.settings import Settings
from fanline.settings.posts import DEFAULT_POST_LENGTH

DEFAULT_PAGE_SIZE = 20
MAX_PAGE_SIZE = 100

# A list that takes a trip to a store costs this much, even when it comes back empty.
LOOKUP_COST = 10
# Other fields that take a trip. Counting what is unread reads a page of 100.
FIELD_COSTS = {
    **dict.fromkeys(("ancestors", "lists", "followedTags", "readMarker"), LOOKUP_COST),
    **dict.fromkeys(("unreadCount", "unreadNotificationCount"), MAX_PAGE_SIZE),
}

# Lists that have no page size. The last two belong to introspection.
LIST_SIZES = {
    "ancestors": 40,
    "actors": 3,
    "postActivity": MAX_PAGE_SIZE,
    "lists": 20,
    "types": 60,
    "fields": 5,
}
# Ten entities is generous for a real post of the default length, but one made for the purpose has
# about a hundred. That matters when each leads on to a connection.
USUAL_ENTITIES, ENTITIES_AT_WORST = 10, 100


@dataclass(slots=True)
class Cost:
    """A selection. Only its lists are kept as a tree, so that totalling it per request is cheap."""

    fixed: int = 0
    lists: list["_List"] = field(default_factory=list)

    def add_field(
        self, node: FieldNode, definition: GraphQLField | None, settings: Settings
    ) -> "Cost":
        """Counts a field, and returns where to count what is selected under it."""
        name = node.name.value
        is_paged = definition is not None and "first" in definition.args
        self.fixed += LOOKUP_COST if is_paged else FIELD_COSTS.get(name, 0)
        if is_paged:
            self.lists.append(_List(_page_sizes(node), DEFAULT_PAGE_SIZE, None, Cost()))
            return self.lists[-1].item
        if sizes := _list_sizes(name, settings):
            self.lists.append(_List([], *sizes, Cost(fixed=1)))
            return self.lists[-1].item
        # A scalar comes with its object, but an alias makes another copy of it.
        if node.selection_set or node.alias:
            self.fixed += 1
        return self

    def total(self, variables: dict[str, Any]) -> int:
        total = self.fixed
        for inner in self.lists:
            total += inner.size(variables) * inner.item.total(variables)
        return total


@dataclass(slots=True)
class _List:
    asked: list[int | str]
    """The page sizes given: numbers, or the names of variables."""
    usual: int
    at_worst: int | None
    """Counts instead if each item leads on to a list."""
    item: Cost

    def size(self, variables: dict[str, Any]) -> int:
        if self.at_worst and self.item.lists:
            return self.at_worst
        for asked in self.asked:
            size = variables.get(asked) if isinstance(asked, str) else asked
            if size is not None:
                # A size out of range is left for its resolver to refuse by name.
                return max(1, min(size, MAX_PAGE_SIZE))
        return self.usual


def _list_sizes(name: str, settings: Settings) -> tuple[int, int | None] | None:
    """The usual and the worst size, if this is a list without pages."""
    if name == "entities":
        # Real long posts are mostly prose, so the usual number grows more slowly than the room.
        room = settings.post_length / DEFAULT_POST_LENGTH
        return math.ceil(USUAL_ENTITIES * math.sqrt(room)), math.ceil(ENTITIES_AT_WORST * room)
    if name == "media":
        return max(settings.media_per_post, 1), None
    return (LIST_SIZES[name], None) if name in LIST_SIZES else None


def _page_sizes(node: FieldNode) -> list[int | str]:
    sizes: list[int | str] = []
    for argument in node.arguments or ():
        if argument.name.value in ("first", "last"):
            if isinstance(argument.value, VariableNode):
                sizes.append(argument.value.name.value)
            elif isinstance(argument.value, IntValueNode):
                # Not validated yet, and Python refuses to read a very long number.
                sizes.append(int(argument.value.value[:10]))
    return sizes
