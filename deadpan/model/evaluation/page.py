"""A report for people, and its form as one HTML page that needs no other file."""

import io
import warnings
from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from html import escape
from typing import Any, NamedTuple

Plot = Callable[[Any], None]
"""Draws on matplotlib's axes."""
Table = Sequence[Sequence[str]]
"""A header, and then the rows. A cell's later lines are set in small print."""
Part = str | Table | dict[str, Plot]
"""A paragraph, a table, or plots by their titles. No text in it is ever taken for markup."""
BLUE, ORANGE, GREEN, GREY = "#2563a8", "#d9731a", "#14805e", "#8a8a8a"
WEIGHTED = (
    "Every share, figure and plot weighs the rows by their sample_weight. Counts of rows don't."
)
_STYLE = """
:root { color-scheme: light dark; background: Canvas }
body { font: 16px/1.5 system-ui, sans-serif; max-width: 68rem; margin: 2rem auto; padding: 0 1rem;
       overflow-wrap: anywhere }
h1 { font-size: 1.6rem; line-height: 1.25 }
h2:first-of-type + p { font-weight: 600 }
table { border-spacing: 0; font-variant-numeric: tabular-nums }
th, td { text-align: left; vertical-align: top; padding: .3rem 1.5rem .3rem 0;
         overflow-wrap: break-word }
tr > * { border-bottom: 1px solid #8886 }
thead { position: sticky; top: 0; background: Canvas }
tbody th { font-weight: normal; overflow-wrap: anywhere; white-space: pre-wrap }
small { display: block; opacity: .75 }
.plots { display: grid; grid-template-columns: repeat(auto-fill, minmax(19rem, 1fr)); gap: 1.5rem }
figure { margin: 0 } figcaption { font-weight: 600 } img { width: 100% }
@media (prefers-color-scheme: dark) { img { filter: invert(1) hue-rotate(180deg) } }
/* On a phone, a row's name takes a line of its own, and its values share the next. */
@media (max-width: 40rem) {
  table, thead, tbody { display: block; font-size: .875rem }
  tr { display: flex; flex-wrap: wrap; padding: .3rem 0; border-bottom: 1px solid #8886 }
  tr > * { flex: 1 1 0; min-width: 0; padding: 0 .3rem 0 0; border: 0 }
  tr > :first-child { flex-basis: 100%; font-weight: 600 }
  thead { font-size: .75rem } thead th:first-child { display: none }
}
"""


class Report(NamedTuple):
    title: str
    sections: Mapping[str, Sequence[Part]]
    """By heading. The page sets the very first paragraph in bold."""

    def as_html(self) -> str:
        title = escape(self.title)
        body = "\n".join(
            f"<h2>{escape(heading)}</h2>\n{''.join(map(_html, parts))}"
            for heading, parts in self.sections.items()
        )
        return (
            '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
            '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
            f"<title>{title}</title>\n<style>{_STYLE}</style>\n<h1>{title}</h1>\n{body}\n</html>\n"
        )


def _html(part: Part) -> str:
    if isinstance(part, str):
        return f"<p>{escape(part)}</p>"
    if isinstance(part, dict):
        figures = "".join(
            f'<figure><figcaption>{escape(name)}</figcaption><img alt="{escape(name)}" '
            f'src="data:image/svg+xml;base64,{b64encode(_svg(plot)).decode()}"></figure>'
            for name, plot in part.items()
        )
        return f'<div class="plots">{figures}</div>'
    heads, *rows = part
    body = "".join(f"<tr>{_cells('th', row[:1])}{_cells('td', row[1:])}</tr>" for row in rows)
    return f"<table><thead><tr>{_cells('th', heads)}</tr></thead><tbody>{body}</tbody></table>"


def _cells(tag: str, texts: Sequence[str]) -> str:
    return "".join(f"<{tag}>{_cell(text)}</{tag}>" for text in texts)


def _cell(text: str) -> str:
    first, *others = escape(text).split("\n")
    return first + "".join(f" <small>{line}</small>" for line in others)


def _svg(plot: Plot) -> bytes:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(4, 3.5), layout="constrained")
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    plot(axes)
    svg = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # A name may have letters that the font lacks.
        figure.savefig(svg, format="svg", transparent=True, metadata={"Date": None})
    return svg.getvalue()
