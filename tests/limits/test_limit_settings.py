import re
from pathlib import Path

import pytest
from pydantic import ValidationError

from fanline.settings import Settings
from fanline.settings.limits import LimitSettings
from fanline.settings.rates import DEFAULT_RULES, Action, Per, Rate, parse_rules

MANUAL = Path(__file__).parents[2] / "docs" / "limits.md"


def test_overrides_change_only_what_they_name():
    rules = parse_rules(" Post.Account = 5/2m , search=off,")
    expected = {rule: rate for rule, rate in DEFAULT_RULES.items() if rule[0] != Action.SEARCH}
    assert rules == expected | {(Action.POST, Per.ACCOUNT): Rate(5, 120)}


def test_block_is_no_tighter_than_follow_unless_it_is_set():
    block = (Action.BLOCK, Per.ACCOUNT)
    assert parse_rules("follow=1/1h")[block] == DEFAULT_RULES[block]
    assert parse_rules("follow=100/1s")[block] == Rate(100, 1)
    assert block not in parse_rules("follow=off")
    assert parse_rules("block=2/1s,follow=off")[block] == Rate(2, 1)
    assert parse_rules("all=2/1s,follow=off")[block] == Rate(2, 1)


def test_later_overrides_win():
    assert parse_rules("off,sign_up=3/d") == {(Action.SIGN_UP, Per.ADDRESS): Rate(3, 86_400)}
    assert set(parse_rules("all=9/1s").values()) == {Rate(9, 1)}


@pytest.mark.parametrize(
    ("setting", "value", "advice"),
    [
        ("rate_limits", "posts=5/1m", "where ACTION is all, request, post"),
        ("rate_limits", "post=5", "COUNT/TIME"),
        ("rate_limits", "post=0/1m", "COUNT/TIME"),
        ("rate_limits", "sign_up.account=1/1m", "sign_up has no limit per account"),
        ("trusted_proxies", "proxy.internal", "IPv4 or IPv6 network"),
        ("allowed_origins", "app.example.com", "like https://app.example.com"),
        ("allowed_origins", "https://app.example.com/feed", "like https://app.example.com"),
        ("allowed_origins", "https://*.example.com", "like https://app.example.com"),
    ],
)
def test_a_mistake_is_explained_at_start_up(setting, value, advice):
    with pytest.raises(ValidationError, match=advice):
        Settings(**{setting: value})


def test_the_manual_states_every_default():
    manual = MANUAL.read_text()
    for name, field in LimitSettings.model_fields.items():
        row = re.search(rf"\| `FANLINE_{name.upper()}` \| ([^|]*) \|", manual)
        assert row, name
        if field.annotation is int:
            assert row[1] == str(field.default)
    stated = [
        f"{action}.{per}={rate}"
        for action, *rates in re.findall(r"\| `(\w+)` \| (?:`(\S+)`|none) \| `(\S+)` \|", manual)
        for per, rate in zip(Per, rates, strict=True)
        if rate
    ]
    assert parse_rules(",".join(["off", *stated])) == DEFAULT_RULES
