"""An evaluation as one HTML page that needs no other file."""

from html import escape
from typing import Any

from deadpan.model.evaluation.page import html_page, html_plots, html_table
from deadpan.model.evaluation.plots import draw_plots
from deadpan.model.evaluation.protocol import Evaluation
from deadpan.model.evaluation.summary import (
    COMPARED,
    FIGURE_NAMES,
    figure_rows,
    protocol_lines,
    variant_rows,
)


def render_report(evaluation: Evaluation, protocol: dict[str, Any]) -> str:
    sections = {
        "Protocol": f"<p>{escape(' '.join(protocol_lines(protocol)))}</p>",
        "Figures": html_table(["Figure", "Value"], figure_rows(evaluation.figures)),
    }
    if variants := variant_rows(evaluation.figures):
        heads = ["", "Rows", *(FIGURE_NAMES[name] for name in COMPARED)]
        sections["What the history adds"] = html_table(heads, variants)
    sections["Plots"] = html_plots(draw_plots(evaluation))
    return html_page(f"{protocol['model']} on {protocol['file']}", sections)
