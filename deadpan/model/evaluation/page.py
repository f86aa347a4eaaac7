"""The parts of a report: one HTML page that needs no other file."""

import io
import warnings
from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from html import escape
from typing import Any

Plot = Callable[[Any], None]
"""Draws on matplotlib's axes."""
BLUE, ORANGE, GREY = "#2563a8", "#d9731a", "#8a8a8a"
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c1c1c; background: #fff;
       max-width: 68rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
.table { overflow: auto; max-height: 85vh }
table { border-spacing: 0; font-variant-numeric: tabular-nums; white-space: nowrap }
th, td { text-align: left; padding: .3rem 1.5rem .3rem 0; border-bottom: 1px solid #ddd }
th { position: sticky; background: #fff }
thead th { top: 0; z-index: 1; vertical-align: bottom }
tr > :first-child { left: 0; white-space: normal; min-width: 8.5rem; padding-right: .75rem;
                    border-right: 1px solid #999 }
tr > :nth-child(2) { padding-left: .75rem }
thead :first-child > :first-child { z-index: 2 }
tbody th { font-weight: normal; overflow-wrap: anywhere }
.plots { display: grid; grid-template-columns: repeat(auto-fill, minmax(19rem, 1fr)); gap: 1.5rem }
figure { margin: 0 } figcaption { font-weight: 600 } img { width: 100% }
"""


def html_page(title: str, sections: Mapping[str, str]) -> str:
    """`sections` holds HTML, by heading."""
    title = escape(title)
    body = "\n".join(f"<h2>{escape(name)}</h2>\n{html}" for name, html in sections.items())
    return (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{title}</title>\n<style>{_STYLE}</style>\n<h1>{title}</h1>\n{body}\n</html>\n"
    )


def html_plots(plots: Mapping[str, Plot]) -> str:
    """Drawings side by side, each under its name."""
    figures = "".join(
        f'<figure><figcaption>{escape(name)}</figcaption><img alt="{escape(name)}" '
        f'src="data:image/svg+xml;base64,{b64encode(_svg(plot)).decode()}"></figure>'
        for name, plot in plots.items()
    )
    return f'<div class="plots">{figures}</div>'


def html_table(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """The header and the first column stay in view while the rest scrolls."""

    def cells(tag: str, texts: Sequence[str]) -> str:
        return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)

    body = "".join(f"<tr>{cells('th', row[:1])}{cells('td', row[1:])}</tr>" for row in rows)
    table = f"<table><thead><tr>{cells('th', heads)}</tr></thead><tbody>{body}</tbody></table>"
    return f'<div class="table" tabindex="0">{table}</div>'


def _svg(plot: Plot) -> bytes:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(4, 3.5), layout="constrained")
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    plot(axes)
    svg = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # A name may have letters that the font lacks.
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return svg.getvalue()
