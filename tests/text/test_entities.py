from urllib.parse import urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fanline.base.text.entities import Entity, EntityKind, find_entities
from fanline.base.text.tags import tag_ids_in
from fanline.base.validation import is_blank


def values(text, kind):
    return [entity.value for entity in find_entities(text) if entity.kind == kind]


def slice_as_a_browser_does(text, entity):
    return text.encode("utf-16-le")[2 * entity.start : 2 * entity.end].decode("utf-16-le")


@pytest.mark.parametrize(
    ("text", "tags"),
    [
        ("rain again #weather, #2day!", ["weather", "2day"]),
        ("新作です ＃タグ", ["タグ"]),
        ("見た。#ぼっち・ざ・ろっく。最高", ["ぼっち・ざ・ろっく"]),
        ("#കവിത", ["കവിത"]),
        ("오늘 #맛집_탐방 가요", ["맛집_탐방"]),
        ("#ゆる～い話", ["ゆる～い話"]),
        ("❤️#love", ["love"]),
        ("C#の後ろ", []),
        ("we are #1 and #_2", []),
        ("&#x27; is an apostrophe", []),
        ("press #️⃣now", []),
        ("#one#two", []),
        ("#\u3164 #\uffa0 #\u115f\u1160 #\u034f #1\u3164 #\u2800", []),
        ("#one\u3164two", ["one"]),
        ("https://example.com/guide#setup example.org#top", []),
    ],
)
def test_hashtags(text, tags):
    assert values(text, EntityKind.HASHTAG) == tags


@pytest.mark.parametrize(
    ("text", "handles"),
    [
        ("@Ada, meet @bo_2.", ["Ada", "bo_2"]),
        ("今日は＠yukiさんと", ["yuki"]),
        ("@minji님 안녕", ["minji"]),
        ("RT@ada: hello", ["ada"]),
        ("@" + "a" * 30, ["a" * 30]),
        ("@" + "a" * 31, []),
        ("write to ada@example.com or art@example.com", []),
        ("@ada@social.example", []),
        ("@josé", []),
        ("@ada.bsky.social, @Ada.Bsky.Social @ada-b.example.org @ada.devさん", []),
        ("thanks @ada.Love it, @bo.thanks @cy...no @di. me", ["ada", "bo", "cy", "di"]),
        ("https://example.com/@ada", []),
    ],
)
def test_mentions(text, handles):
    assert values(text, EntityKind.MENTION) == handles


@pytest.mark.parametrize(
    ("text", "urls"),
    [
        ("see http://example.com/a?b=1#c.", ["http://example.com/a?b=1#c"]),
        ("(https://example.com/Go_(game))", ["https://example.com/Go_(game)"]),
        ("詳細はexample.jp/newsをどうぞ", ["https://example.jp/news"]),
        ("https://example.com에서 만나요", ["https://example.com"]),
        ("https://日本語.jp/ です", ["https://日本語.jp/"]),
        ("https://wiki.internal:8443/x", ["https://wiki.internal:8443/x"]),
        ('https://example.com/"onclick="x', ["https://example.com/"]),
        ("notes.txt, v1.2 and so on...", []),
        ("ada.app.dev@example.com", []),
        ("javascript:alert(document.cookie) ftp://example.com", []),
    ],
)
def test_links(text, urls):
    assert values(text, EntityKind.LINK) == urls


@pytest.mark.parametrize(
    "url",
    [
        "https://ja.example.org/wiki/大阪城ホール",
        "https://ja.example.org/wiki/となりの山田くん",
        "https://ja.example.org/wiki/ジョン・レノン#1970年代の活動",
        "https://ja.example.org/wiki/水星_(惑星)",
        "https://ja.example.org/wiki/Category:第2次産業",
        "https://example.jp/2024年/index.html",
        "https://example.jp/おしらせ/1",
        "https://ko.example.org/wiki/부산_타워",
        "https://el.example.org/wiki/Θεσσαλονίκη",
        "https://fa.example.org/wiki/کتاب\u200cخانه",
        "https://hi.example.org/wiki/दिल्ली",
        "https://th.example.org/wiki/เชียงใหม่",
        "https://example.com/?q=犬&page=3",
        "https://example.com/?色=赤",
        "https://example.com/?q=USB充電器&page=3",
        "https://example.com?q=crème",
        "https://example.com/s?q=мир#итог",
    ],
)
def test_a_link_is_whole_in_any_script_and_leaves_punctuation_outside(url):
    for after in ("", " next", *".,!?)。、！？」』）”’»'…।۔؟،։።\u3164", ".)", "。次"):
        assert values(f"「{url}{after}", EntityKind.LINK) == [url], after


@pytest.mark.parametrize(
    ("url", "sentence"),
    [
        ("https://example.com/b", "でした。"),
        ("https://example.com/b", ".次は"),
        ("https://example.com/b", "?本当に"),
        ("https://example.com/b", "(公式)"),
        ("https://example.com/b", "ｗｗｗ"),
        ("https://example.com/b1", "에서 봐요"),
        ("https://example.com/?id=7", "很好看"),
        ("https://example.com/?id=Yg==", "です"),
        ("https://example.com/", "からどうぞ"),
        ("https://example.com/shop/", "をご覧ください"),
    ],
)
def test_a_sentence_that_touches_a_link_stays_outside(url, sentence):
    assert values(url + sentence, EntityKind.LINK) == [url]


def test_what_draws_nothing_is_blank():
    assert is_blank("\u2800 \u3164\u2800")
    assert not is_blank("\u2800\u2801")


def test_persian_and_arabic_keyboards_type_the_same_tag():
    assert tag_ids_in("#\u06a9\u06ccف") == tag_ids_in("#\u0643\u064aف") != set()


def test_offsets_count_utf16_units():
    assert find_entities("😀 #𠮷野家 @ada") == [
        Entity(EntityKind.HASHTAG, 3, 8, "𠮷野家"),
        Entity(EntityKind.MENTION, 9, 13, "ada"),
    ]


PIECES = [
    *'#＃@＠./:?()-_ \n"<あ한😀𠮷\u200d\u0301\ufe0f1',
    *["ada", "RT", ".com", "example.jp", "https://", "javascript:"],
]


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_any_text_gives_ordered_entities_that_match_their_slices(text):
    previous_end = 0
    for entity in find_entities(text):
        assert previous_end <= entity.start < entity.end
        previous_end = entity.end
        typed = slice_as_a_browser_does(text, entity)
        if entity.kind == EntityKind.LINK:
            assert entity.value in (typed, f"https://{typed}")
            assert urlsplit(entity.value).scheme in ("http", "https")
            assert not set(entity.value) & set(' \n"<')
        else:
            assert typed[0] in ("#＃" if entity.kind == EntityKind.HASHTAG else "@＠")
            assert typed[1:] == entity.value
