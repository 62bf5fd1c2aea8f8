"""Who is in the demo community, and how they are related. All of them are invented."""

import itertools
from dataclasses import dataclass
from typing import Literal

Language = Literal["en", "ja", "ko"]

# Every fan follows every celebrity, which takes those two, and only those, past the threshold.
CELEBRITIES = ["orbitdesk", "hoshino_rin"]


@dataclass(frozen=True)
class Person:
    handle: str
    name: str
    bio: str
    language: Language


CHARACTERS = [
    Person("maya", "Maya Okafor", "Backend engineer. Bread at weekends.", "en"),
    Person("theo", "Theo Lindqvist", "Birds, bikes and bad puns.", "en"),
    Person("priya", "Priya Raman", "I draw letters for a living.", "en"),
    Person("nina", "Nina Castellanos", "Writing a novel, quietly. Friends only.", "en"),
    Person("orbitdesk", "Orbit Desk", "The night sky, explained daily.", "en"),
    Person("dealsdave", "Deals Dave", "Bargains all day. Maya has muted me.", "en"),
    Person("replyguy", "Well, Actually", "Just asking questions. Maya has blocked me.", "en"),
    Person("haruto", "佐藤はると", "東京の会社員。ラーメンと散歩が好きです。", "ja"),
    Person("yui_neko", "ゆい🐈‍⬛", "黒猫のクロと二人暮らし。イラストを描いています。", "ja"),
    Person("kissa_mori", "喫茶もり", "京都の小さな喫茶店です。水曜定休。", "ja"),
    Person("hoshino_rin", "星野りん", "歌をつくって、歌っています。", "ja"),
    Person("seoyeon", "김서연", "서울 사는 디자이너. 주말엔 카페 투어.", "ko"),
    Person("minjun_run", "민준", "한강에서 달리는 개발자 🏃", "ko"),
    Person("jiwoo_cook", "지우네 부엌", "부산에서 집밥을 기록합니다.", "ko"),
]

_FAN_NAMES: dict[Language, tuple[str, str]] = {
    "en": (
        "Ada Ben Cleo Dev Elsa Finn Gia Hugo Iris Jon",
        "Abara Brook Costa Dunn Egan Faris Gale Holt",
    ),
    "ja": (
        "aoi:葵 ren:蓮 mei:芽衣 sora:空 riku:陸 hana:花 kai:海 mio:美緒 yuta:悠太 emi:恵美",
        "ito:伊藤 kato:加藤 mori:森 ueda:上田 ono:小野 hara:原 noda:野田 wada:和田",
    ),
    "ko": (
        "haeun:하은 doyun:도윤 sua:수아 siwoo:시우 yuna:유나 jiho:지호 arin:아린 eunho:은호 "
        "sora:소라 taeo:태오",
        "kim:김 lee:이 park:박 choi:최 jung:정 kang:강 yoon:윤 han:한",
    ),
}


def _fan(language: Language, given: str, family: str) -> Person:
    if language == "en":
        return Person(f"{given}_{family}".lower(), f"{given} {family}", "", language)
    (given_latin, given_name), (family_latin, family_name) = given.split(":"), family.split(":")
    return Person(f"{given_latin}_{family_latin}", family_name + given_name, "", language)


FANS = [
    _fan(language, given, family)
    for language, (givens, families) in _FAN_NAMES.items()
    for given, family in itertools.product(givens.split(), families.split())
]
EVERYONE = {person.handle: person for person in CHARACTERS + FANS}

PROTECTED = "nina"
FOLLOWERS_OF_PROTECTED = ["maya", "priya"]
PENDING_REQUESTS = ["theo", "seoyeon"]
MUTES = [("maya", "dealsdave")]
BLOCKS = [("maya", "replyguy")]

# The characters whom everyone follows, and who react to each other.
REGULARS = [one for one in CHARACTERS if one.handle not in (PROTECTED, "dealsdave", "replyguy")]


def follows() -> list[tuple[str, str]]:
    """Pairs of follower and followee."""
    pairs = [(one.handle, other.handle) for one in CHARACTERS for other in REGULARS if one != other]
    pairs += [(handle, PROTECTED) for handle in FOLLOWERS_OF_PROTECTED]
    pairs += MUTES
    for number, fan in enumerate(FANS):
        pairs += [
            (fan.handle, person.handle)
            for rank, person in enumerate(REGULARS)
            if person.handle in CELEBRITIES
            or (person.language == fan.language and number % (rank + 2) != 0)
        ]
    return [pair for pair in pairs if pair[::-1] not in BLOCKS]


@dataclass(frozen=True)
class Group:
    key: str
    name: str
    description: str
    is_closed: bool
    members: list[str]
    """The first is its admin."""
    posts: list[tuple[str, str]]


GROUPS = [
    Group(
        "stargazers",
        "Stargazers 🔭",
        "What is up tonight, and where to stand to see it. Anyone may join.",
        is_closed=False,
        members=["orbitdesk", "maya", "theo", "haruto"],
        posts=[
            ("orbitdesk", "Welcome. Tell us your town, and we will tell you what to look for."),
            ("haruto", "東京でも木星はよく見えます。今夜は南の空です。"),
            ("theo", "Saw four meteors and one very surprised owl."),
        ],
    ),
    Group(
        "book-club",
        "Thursday book club",
        "One book a month. Only members see what is said here.",
        is_closed=True,
        members=["maya", "nina", "priya", "seoyeon"],
        posts=[
            ("seoyeon", "이번 달 책은 절반쯤 읽었어요. 결말은 말하지 마세요!"),
            ("nina", "@maya could I read the first chapter of my draft on Thursday?"),
        ],
    ),
]
