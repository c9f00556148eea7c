"""Rendering of spreadsheet values under their number formats."""

import re
from datetime import datetime, time
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import cache
from typing import Any

_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|.')
_DIGIT_PATTERN = re.compile(r"[#0,]*[#0](?:\.(?P<required>0*)(?P<optional>#*))?")
_CONDITION_OR_SCALING = re.compile(r"\[[<>=]|[0#],(?![0#])")
_DECIMAL_CONTEXT = Context(prec=400, rounding=ROUND_HALF_UP)


class FormattedNumber:
    """A number at full precision whose `str` is its rendering under the number format `code`."""

    code: str
    text: str

    def __str__(self) -> str:
        return self.text


class _FormattedInt(FormattedNumber, int):
    pass


class _FormattedFloat(FormattedNumber, float):
    pass


def strip_number_format(value: Any) -> Any:
    """Return `value` without its number format."""
    if isinstance(value, _FormattedInt):
        return int(value)
    return float(value) if isinstance(value, _FormattedFloat) else value


def apply_number_format(value: Any, code: str) -> Any:
    """Apply the format `code`: a zero-padded number becomes a string, and midnight a date."""
    if isinstance(value, datetime):
        has_time_format = any(token in "hHsS" for token in _TOKEN.findall(code))
        return value if has_time_format or value.time() != time() else value.date()
    if type(value) not in (int, float) or code == "General":
        return value
    sections = code.split(";")
    uses_negative_section = value < 0 and len(sections) > 1
    section = _parse_section(sections[1] if uses_negative_section else sections[0])
    if section is None:
        return value
    prefix, pattern, suffix = section
    if value < 0 and not uses_negative_section:
        prefix = f"-{prefix}"

    is_zero_padded = pattern.count("0") > 1 and "." not in pattern and "%" not in suffix
    if is_zero_padded and value % 1 == 0:
        return f"{prefix}{_fill_pattern(abs(int(value)), pattern)}{suffix}".strip()
    match = _DIGIT_PATTERN.fullmatch(pattern)
    if not match or match["optional"]:
        return value
    number = abs(Decimal(repr(value)))
    if "%" in prefix + suffix:
        number *= 100
    decimal_count = len(match["required"] or "")
    number = _DECIMAL_CONTEXT.quantize(number, Decimal(10) ** -decimal_count)
    digits = format(number, ",f" if "," in pattern else "f")
    formatted = _FormattedInt(value) if isinstance(value, int) else _FormattedFloat(value)
    formatted.code = code
    formatted.text = f"{prefix}{digits}{suffix}".strip()
    return formatted


@cache
def _parse_section(section: str) -> tuple[str, str, str] | None:
    """Return (prefix, digit pattern, suffix), or None for an unsupported format."""
    tokens = _TOKEN.findall(section)
    digit_indices = [index for index, token in enumerate(tokens) if token in ("0", "#")]
    if not digit_indices or {"E", "e", "?", "@"} & set(tokens):
        return None
    if _CONDITION_OR_SCALING.search(section):
        return None
    start = digit_indices[0]
    stop = digit_indices[-1] + 1
    literals = list(map(_render_token, tokens))
    prefix = "".join(literals[:start])
    if prefix.endswith(".") and "." in tokens[:start]:
        return None
    return prefix, "".join(literals[start:stop]), "".join(literals[stop:])


def _render_token(token: str) -> str:
    if token.startswith("[$"):  # A currency and its locale, such as [$€-407].
        return token[2:-1].partition("-")[0]
    return "" if token[0] in "[_*" else token.strip('"').removeprefix("\\")


def _fill_pattern(number: int, pattern: str) -> str:
    """Fill a pattern such as 000-0000 from the right."""
    digits = list(str(number).zfill(pattern.count("0")))
    result = ""
    for character in reversed(pattern):
        if digits:
            result = (digits.pop() if character in "0#" else character) + result
    return "".join(digits) + result
