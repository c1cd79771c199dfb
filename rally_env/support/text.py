"""Making untrusted text safe to show."""

import re

_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
"""Control codes, line breaks, changes of writing direction, and halves of characters."""


def printable(text: object) -> str:
    """The text on one line, with control codes escaped, as in `\\x1b`, so that a terminal ignores them."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(text))
