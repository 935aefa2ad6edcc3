"""A page built from sections. It loads nothing from elsewhere, and all text in it is escaped."""

import base64
import hashlib
import io
import warnings
from pathlib import Path
from typing import Any, Self

import matplotlib
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape
from matplotlib.figure import Figure

from pmt import __version__

_ASSETS = Path(__file__).parent / "assets"
MAX_ROWS = 50
MAX_CELL = 200  # characters


class Page:
    """Start a section with `heading`, and add blocks to it. Each method returns the page."""

    def __init__(self, title: str, subtitle: str = "") -> None:
        self.title, self.subtitle = title, subtitle
        self.sections: list[dict[str, Any]] = [{"title": "", "blocks": []}]

    def heading(self, title: str, beside: bool = False) -> Self:
        """Two sections in a row that are both `beside` share the page's width."""
        self.sections.append({"title": title, "beside": beside, "blocks": []})
        return self

    def _add(self, kind: str, **content: Any) -> Self:
        self.sections[-1]["blocks"].append({"kind": kind, **content})
        return self

    def headline(self, figures: dict[str, tuple[str, str]]) -> Self:
        """Large figures: by name, the value and a remark."""
        return self._add("headline", figures=figures)

    def text(self, text: str) -> Self:
        return self._add("text", text=text)

    def command(self, text: str) -> Self:
        return self._add("command", text=text)

    def facts(self, facts: dict[str, str]) -> Self:
        return self._add("facts", facts=facts)

    def table(self, frame: pd.DataFrame, links: list[int] | None = None) -> Self:
        """The first rows of a table. A click on row `i` shows the explorer's point `links[i]`."""
        top = frame.head(MAX_ROWS).apply(lambda column: column.astype(str) if column.dtype.kind == "M" else column)
        rows = [[_cell(cell) for cell in row] for row in top.itertuples(index=False)]
        return self._add("table", columns=list(frame.columns), rows=rows, rest=len(frame) - len(rows), links=links)

    def figure(self, figure: Figure, description: str) -> Self:
        """A plot, as an SVG image whose text the browser sets, in any script."""
        image = io.BytesIO()
        with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "pmt"}), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
            figure.savefig(image, format="svg", metadata={"Date": None}, dpi=130)
        return self._add("figure", image=base64.b64encode(image.getvalue()).decode(), description=description)

    def explorer(self, payload: dict[str, Any]) -> Self:
        """The clickable map of `pmt.report.explorer.pack`. At most one a page."""
        return self._add("explorer", payload=payload)

    def html(self) -> str:
        templates = Environment(
            loader=PackageLoader("pmt.report", "assets"), autoescape=True, undefined=StrictUndefined
        )
        templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
        script, style = ((_ASSETS / name).read_text("utf-8") for name in ("explorer.js", "page.css"))
        return templates.get_template("page.html").render(
            page=self,
            version=__version__,
            style=Markup(style),
            script=Markup(script),
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )

    def save(self, path: str | Path) -> None:
        Path(path).write_text(self.html(), "utf-8", newline="\n")

    def _repr_html_(self) -> str:
        return f'<iframe srcdoc="{escape(self.html())}" style="width:100%;height:800px;border:0"></iframe>'


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return "" if value != value else f"{value:.10g}"
    return str(value)[:MAX_CELL]
