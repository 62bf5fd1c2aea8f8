"""The guide's worked example of a new feed is all that one needs."""

import re
import textwrap
from pathlib import Path

from fanline.feeds import definitions, kinds
from fanline.feeds.kinds import user
from fanline.feeds.verification import sample_feeds, verify_feed

GUIDE = (Path(__file__).parents[2] / "CONTRIBUTING.md").read_text()
PAGE = "query ($feed: FeedKey!) { timeline(feed: $feed) { edges { node { text } } } }"


async def test_the_feed_in_the_guide_pages_and_verifies(api, monkeypatch):
    section = GUIDE.split("## Add a feed")[1].split("\n## ")[0]
    names = vars(user) | {"Definition": definitions.Definition, "DEFINITIONS": {}}
    for code in re.findall(r"```python\n(.*?) *```", section, re.DOTALL):
        exec(textwrap.dedent(code), names)
    monkeypatch.setitem(kinds.KINDS, "originals", names["OriginalsFeed"])
    monkeypatch.setitem(definitions.DEFINITIONS, "originals", names["DEFINITIONS"]["originals"])
    ana, bo = await api.people("ana", "bo")
    first = await ana.post("First")
    await ana.reply(first, "A reply")
    await ana.repost(await bo.post("Bo's"))
    await ana.upsert_group("club")
    await ana.post("In the club", groupKey="club")
    await api.settle()

    page = await bo.run(PAGE, feed=f"originals:{ana.id}")

    assert page["timeline"]["edges"] == [{"node": {"text": "First"}}]
    samples = await sample_feeds(api.world.services, 100)
    ours = [each for each in samples if each.key.startswith("originals:")]
    assert len(ours) == 2
    for sample in ours:
        assert (await verify_feed(api.world.services, sample, depth=9)).is_clean
