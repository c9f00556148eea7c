"""Keeping users' text as text in Markdown and LaTeX. Jinja does it for HTML."""

import re

from mda.report.wording import one_line

_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
_COMMANDS = {
    **{char: f"\\{char}" for char in "&%$#_{}"},
    # In braces, these cannot be read as an option of the \\ before them.
    **{char: f"{{{char}}}" for char in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "`": r"\textasciigrave{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r'\texttt{"}',
    "→": r"$\rightarrow$",
    "▲": r"$\uparrow$",
    "▼": r"$\downarrow$",
    "±": r"$\pm$",
    "−": "$-$",
}


def markdown(text: object) -> str:
    # Only what could start markup is escaped, so that the file reads well unrendered too.
    escaped = re.sub(r"[\\`*_|$~#]|\](?=[(:\[])", r"\\\g<0>", one_line(text))
    return re.sub(r"[&>]|<(?![\d ])", lambda match: _ENTITIES[match[0]], escaped)


def latex(text: object) -> str:
    escaped = "".join(_COMMANDS.get(char) or _latex_letter(char) for char in one_line(text))
    return re.sub("-(?=-)", "-{}", escaped)


def _latex_letter(char: str) -> str:
    # table.tex defines \mdachar: the character if the engine can set it, or else its code.
    return char if char.isascii() else rf"\mdachar{{{char}}}{{{ord(char):04X}}}"
