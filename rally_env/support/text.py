"""Making untrusted text safe to show."""

import re

_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
"""Control codes, line breaks, changes of writing direction, and halves of characters."""
_MARKDOWN = re.compile(r"[\\`*\[\]#|]|(?<![^\W_])_|_(?![^\W_])")
"""An underscore between two letters or digits marks nothing."""
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "~": "&#126;", "$": "&#36;"}
"""Not every kind of Markdown lets a backslash escape these."""
_LATEX = {sign: f"\\{sign}" for sign in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # at the start of a row, the `\\` before it would take these two as its own
    "*": "{*}",
    "-": "{-}",  # two would make a dash
}


def printable(text: object) -> str:
    """The text on one line, with control codes escaped, as in `\\x1b`, so that a terminal ignores them."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def in_markdown(text: object) -> str:
    """The text on one line, escaped so that Markdown shows it as it is, even in a table's cell."""
    return _MARKDOWN.sub(r"\\\g<0>", printable(text)).translate(str.maketrans(_ENTITIES))


def in_latex(text: object) -> str:
    """The text on one line, escaped so that LaTeX shows it as it is, even in a table's cell."""
    return printable(text).translate(str.maketrans(_LATEX))
