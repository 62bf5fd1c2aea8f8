"""The rate limits, and the text of FANLINE_RATE_LIMITS that changes them."""

import re
from enum import StrEnum
from typing import NamedTuple


class Action(StrEnum):
    REQUEST = "request"
    POST = "post"
    FOLLOW = "follow"
    BLOCK = "block"
    LIKE = "like"
    LIST = "list"
    GROUP = "group"
    MODERATE = "moderate"
    MARK = "mark"
    SEARCH = "search"
    SIGN_UP = "sign_up"
    SIGN_IN = "sign_in"


class Per(StrEnum):
    ACCOUNT = "account"
    ADDRESS = "address"


class Rate(NamedTuple):
    limit: int
    window_seconds: int

    @property
    def per_second(self) -> float:
        return self.limit / self.window_seconds


Rules = dict[tuple[Action, Per], Rate]

MINUTE, HOUR, DAY = 60, 3600, 86_400

# An address gets more than an account, since a school or a mobile carrier shares one.
DEFAULT_RULES: Rules = {
    (Action.REQUEST, Per.ACCOUNT): Rate(1200, MINUTE),
    (Action.REQUEST, Per.ADDRESS): Rate(6000, MINUTE),
    (Action.POST, Per.ACCOUNT): Rate(300, HOUR),
    (Action.POST, Per.ADDRESS): Rate(3000, HOUR),
    (Action.FOLLOW, Per.ACCOUNT): Rate(400, HOUR),
    (Action.FOLLOW, Per.ADDRESS): Rate(4000, HOUR),
    # Apart and generous, so that nobody who has to get away from others is made to wait.
    (Action.BLOCK, Per.ACCOUNT): Rate(10_000, HOUR),
    (Action.BLOCK, Per.ADDRESS): Rate(100_000, HOUR),
    (Action.LIKE, Per.ACCOUNT): Rate(1000, HOUR),
    (Action.LIKE, Per.ADDRESS): Rate(10_000, HOUR),
    (Action.LIST, Per.ACCOUNT): Rate(1000, HOUR),
    (Action.LIST, Per.ADDRESS): Rate(10_000, HOUR),
    (Action.GROUP, Per.ACCOUNT): Rate(400, HOUR),
    (Action.GROUP, Per.ADDRESS): Rate(4000, HOUR),
    (Action.MODERATE, Per.ACCOUNT): Rate(200, HOUR),
    (Action.MODERATE, Per.ADDRESS): Rate(2000, HOUR),
    (Action.MARK, Per.ACCOUNT): Rate(120, MINUTE),
    (Action.MARK, Per.ADDRESS): Rate(1200, MINUTE),
    (Action.SEARCH, Per.ACCOUNT): Rate(120, MINUTE),
    (Action.SEARCH, Per.ADDRESS): Rate(600, MINUTE),
    (Action.SIGN_UP, Per.ADDRESS): Rate(30, HOUR),
    (Action.SIGN_IN, Per.ACCOUNT): Rate(20, 5 * MINUTE),
    (Action.SIGN_IN, Per.ADDRESS): Rate(60, 5 * MINUTE),
}

_UNIT_SECONDS = {"s": 1, "m": MINUTE, "h": HOUR, "d": DAY}
_OVERRIDE = re.compile(
    rf"(?P<action>all|{'|'.join(Action)})(?:\.(?P<per>{'|'.join(Per)}))?\s*=\s*"
    r"(?:off|(?P<limit>[1-9][0-9]{0,11})/(?P<length>[1-9][0-9]{0,5})?(?P<unit>[smhd]))"
)


def parse_rules(text: str) -> Rules:
    """The defaults, changed by each comma-separated override in turn."""
    rules, overridden = dict(DEFAULT_RULES), set[tuple[Action, Per]]()
    for item in filter(None, map(str.strip, text.lower().split(","))):
        override = _OVERRIDE.fullmatch("all=off" if item == "off" else item)
        if override is None:
            raise ValueError(
                f"expected off, or ACTION[.account|.address]=COUNT/TIME like post.account=10/5m, "
                f"where ACTION is all, {', '.join(Action)}; got {item!r}"
            )
        named = [
            (action, per)
            for action, per in DEFAULT_RULES
            if override["action"] in ("all", action) and override["per"] in (None, per)
        ]
        if not named:
            raise ValueError(f"{override['action']} has no limit per {override['per']}")
        overridden.update(named)
        for rule in named:
            if override["limit"]:
                seconds = int(override["length"] or 1) * _UNIT_SECONDS[override["unit"]]
                rules[rule] = Rate(int(override["limit"]), seconds)
            else:
                rules.pop(rule, None)
    for per in Per:
        if (Action.BLOCK, per) not in overridden:
            _loosen_block(rules, per)
    return rules


def _loosen_block(rules: Rules, per: Per) -> None:
    """Unless it is set itself, `block` is never tighter than `follow`."""
    if (follow := rules.get((Action.FOLLOW, per))) is None:
        del rules[Action.BLOCK, per]
    elif follow.per_second > rules[Action.BLOCK, per].per_second:
        rules[Action.BLOCK, per] = follow
