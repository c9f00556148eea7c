"""Making users' text safe to print: a terminal interprets control characters as commands."""

import re

#: C0 and C1 controls, except tab and line feed.
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def escape_control_characters(text: str) -> str:
    r"""Replace each control character by its Python escape sequence, such as `\x1b`."""
    return _CONTROL_CHARACTER.sub(lambda match: f"\\x{ord(match[0]):02x}", text)
