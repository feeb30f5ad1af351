"""Source names with `*` and `?` in them, as rules and mutes take them."""

from fnmatch import fnmatchcase


def has_wildcard(pattern: str) -> bool:
    return "*" in pattern or "?" in pattern


def fits(source: str, pattern: str) -> bool:
    """A bracket stands for itself, as it does in many a device's name."""
    return fnmatchcase(source, pattern.replace("[", "[[]"))


def specificity(pattern: str) -> tuple[bool, int, str]:
    """Sorts `*` first, and a plain name last."""
    return not has_wildcard(pattern), len(pattern.replace("*", "")), pattern
