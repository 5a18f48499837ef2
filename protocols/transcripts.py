"""How the ICDAR end-to-end scripts compare text."""

import re

SPECIAL = "!?.:,*\"()\u00b7[]/'"
SPOTTABLE = re.compile(r"[-a-zA-Z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u01bf\u01c4-\u027f\u0386-\u03ff]{3,}")
SPECIAL_TO_SPACE = str.maketrans(SPECIAL, " " * len(SPECIAL))


def reads_as(true: str, read: str) -> bool:
    """Equal in upper case, where the truth may lose one special character at either end or both."""
    true, read = true.upper(), read.upper()
    starts = (0, 1) if true[:1] in SPECIAL else (0,)
    ends = (len(true), len(true) - 1) if true[-1:] in SPECIAL else (len(true),)
    return any(true[start:end] == read for start in starts for end in ends)


def spotting_form(text: str) -> str:
    """The dictionary form of a word, or "" if word spotting ignores it."""
    cleaned = (text[:-2] if text.endswith(("'s", "'S")) else text).strip("-").translate(SPECIAL_TO_SPACE).strip()
    return cleaned if SPOTTABLE.fullmatch(cleaned) else ""
