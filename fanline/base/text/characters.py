"""Characters as people count them: Unicode's grapheme clusters."""

import regex

# To pair up flags, \X counts back to the start of their run, every time. So it gets only the last.
_CHARACTER = regex.compile(r"\p{Regional_Indicator}{2}(?=\p{Regional_Indicator})|\X")


def characters_of(text: str) -> list[str]:
    return _CHARACTER.findall(text)
