"""The cache's keys. The digit in their prefix goes up when the format of a value changes."""

from hashlib import blake2b
from itertools import count
from zlib import crc32

from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot

# On a cluster one script can touch only keys with the same {tag}. With this many tags, a batch of
# 1,000 followers takes a few keys a call and still spreads over dozens of nodes.
_LIST_TAGS = 256


def _evenly_spaced_tags() -> list[bytes]:
    """One in each stretch of slots. Tags taken at random would load nodes unevenly."""
    tags: dict[int, bytes] = {}
    numbers = count()
    while len(tags) < _LIST_TAGS:
        tag = b"%d" % next(numbers)
        tags.setdefault(key_slot(tag) * _LIST_TAGS // REDIS_CLUSTER_HASH_SLOTS, tag)
    return list(tags.values())


_TAGS = _evenly_spaced_tags()

JOURNAL = b"f2:journal"


def post(post_id: int) -> bytes:
    return b"f2:p:%d" % post_id


def post_counts(post_id: int) -> bytes:
    return b"f2:c:%d" % post_id


def reactions(account_id: int) -> bytes:
    return b"f2:e:%d" % account_id


def account(account_id: int) -> bytes:
    return b"f2:a:%d" % account_id


def hash_handle(lower_case_handle: str) -> str:
    """What keys and events hold instead of a handle, so that none outlives its account."""
    return blake2b(lower_case_handle.encode(), digest_size=16).hexdigest()


def handle(lower_case_handle: str) -> bytes:
    return hashed_handle(hash_handle(lower_case_handle))


def hashed_handle(handle_hash: str) -> bytes:
    return b"f2:n:" + handle_hash.encode()


def relationships(account_id: int) -> bytes:
    return b"f2:r:%d" % account_id


def account_list(list_id: int) -> bytes:
    return b"f2:l:%d" % list_id


def group(group_id: int) -> bytes:
    return b"f2:g:%d" % group_id


def group_key(key: str) -> bytes:
    return b"f2:gk:" + key.encode()


def external_user(external_id: str) -> bytes:
    return b"f2:xu:" + blake2b(external_id.encode(), digest_size=16).digest()


def session(token_hash: str) -> bytes:
    return b"f2:s:" + token_hash.encode()


def home_list(account_id: int) -> bytes:
    return b"f2:h:{%b}%d" % (_TAGS[account_id % _LIST_TAGS], account_id)


def topic_list(topic: str) -> bytes:
    name = topic.encode()
    return b"f2:t:{%b}%b" % (_TAGS[crc32(name) % _LIST_TAGS], name)
