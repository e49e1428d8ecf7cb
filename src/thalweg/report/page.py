"""A page is one HTML file that holds its own scripts, styles and data, and asks for nothing else.

Its template extends `base.html`, which draws every Plotly figure placed with `{{ figure(...) }}`.
"""

import html
import json
from dataclasses import dataclass, field
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from thalweg.files import PathLike, check_not_a_table, replacing
from thalweg.plain import jsonable

MARKER = '<meta name="generator" content="Thalweg">'
_PLOTLY = "<!--plotly-->"  # which no text of the user's can be, once it is escaped


@dataclass(frozen=True)
class Page:
    """Shows itself in a notebook; `save` writes it."""

    body: str = field(repr=False)  # with a stand-in for Plotly's script, which is megabytes long

    @property
    def html(self) -> str:
        return self.body.replace(_PLOTLY, _plotly().decode(), 1)

    def save(self, path: PathLike) -> None:
        check_not_a_table(path, "a web page", ".html")
        own = self.body.encode(errors="replace")
        with replacing(path) as draft:
            draft.write(own.replace(_PLOTLY.encode(), _plotly(), 1))

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and scripts apart from the notebook's.
        return (
            f'<iframe title="Thalweg" srcdoc="{html.escape(self.html)}" '
            'style="width: 100%; height: 900px; border: 0"></iframe>'
        )


def render(template: str, title: str, **context: Any) -> Page:
    """Fill a template of report/templates. Text is escaped, and `tojson` takes NumPy's arrays."""
    return Page(_environment().get_template(template).render(title=title, **context))


def is_ours(path: Path) -> bool:
    """Whether Thalweg wrote this page, for `files.spare_name`."""
    try:
        with path.open("rb") as page:
            return MARKER.encode() in page.read(256)
    except OSError:
        return False


@cache
def _environment() -> Any:
    from jinja2 import Environment, PackageLoader, StrictUndefined
    from markupsafe import Markup

    environment = Environment(
        loader=PackageLoader("thalweg.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    # Jinja's `tojson` then escapes <, > and &, so that no text can close its script element.
    environment.policies["json.dumps_function"] = lambda value, **_: json.dumps(
        jsonable(value), separators=(",", ":")
    )
    environment.globals.update(marker=Markup(MARKER), plotly=Markup(_PLOTLY))
    return environment


def _plotly() -> bytes:
    """The script that Plotly's package ships. Finding the package is quicker than importing it."""
    package = find_spec("plotly")
    assert package and package.origin
    return (Path(package.origin).parent / "package_data/plotly.min.js").read_bytes()
