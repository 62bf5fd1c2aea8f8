"""Texts that are dense in whatever the parser and the tokeniser treat specially."""

from hypothesis import strategies as st

_AWKWARD = [
    *" 　\n_'’.、。&+#＃@＠~～™‼…ﷺ½İıßςøｶﾞ゛ーㅋㅠㄳ가東猫กิйё👍🏽🇯🇵𠮷aC1",
    *"\u0301\u0308\u3099\u1100\u1161\u11a8\u200b\u200c\u200d\ufe0f\u20e3\u00ad\u0640\u064e",
]
_SYNTAX = [
    *'"“”-－:()[]{}*?\\/^!',
    *(" OR ", " AND ", " from:", " has:media ", " since:", " until:", "title:", " -", "ann"),
    *(" since:0001-01-01 ", " until:9999-12-31 ", " since:9999-12-31 ", " until:0001-01-01 "),
]
_ANY = st.characters(exclude_categories=["Cs"], exclude_characters="\0")

post_texts = st.lists(st.sampled_from(_AWKWARD) | _ANY, max_size=30).map("".join)
typed_queries = st.lists(
    st.sampled_from(_SYNTAX) | st.sampled_from(_AWKWARD) | _ANY, max_size=30
).map("".join)
