"""Values made harmless for where they are going: a terminal, or JSON."""

import math
import re
from typing import Any

# Control characters could move the cursor or retitle the window; the others reorder what is shown.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def plain(text: object) -> str:
    """One line of text, with its control characters spelt out."""
    return _UNPRINTABLE.sub(lambda found: repr(found[0])[1:-1], str(text))


def jsonable(value: Any) -> Any:
    """`value` in JSON's own types. NaN and infinity become None."""
    if hasattr(value, "tolist"):
        if value.dtype.kind in "biuf" and (abs(value) < math.inf).all():  # a figure has thousands
            return value.tolist()
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)
