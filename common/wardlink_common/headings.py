"""When two names mean the same column."""

from functools import lru_cache

PADDING = ' \t\r\n"\u00a0\u202f\u3000\u200b\ufeff'


@lru_cache(maxsize=2**16)
def heading(name: str) -> str:
    """One form for the ways of writing a column's name."""
    return " ".join(name.strip(PADDING).casefold().replace("_", " ").split())
