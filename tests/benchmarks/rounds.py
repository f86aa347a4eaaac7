"""Interleaved rounds, so that a drift in the machine touches all that are compared alike."""

import sys
from statistics import median

from experiments.tables import print_table

ROUNDS = 5


def interleaved(measures):
    """For each name, what its function gave in each round."""
    results = {name: [] for name in measures}
    for number in range(1, ROUNDS + 1):
        for name, measure in measures.items():
            results[name].append(measure())
        print(f"Round {number} of {ROUNDS} is done.", file=sys.stderr)
    return results


def spread(values, form=",.0f"):
    return f"{median(values):{form}} ({min(values):{form}} to {max(values):{form}})"


def print_rounds(unit, results, pairs, form=",.0f"):
    """The figures, and for each pair of names the ratio within a round."""
    title = f"Median of {ROUNDS} rounds (lowest to highest)"
    print_table(
        title, ["", unit], ([name, spread(figures, form)] for name, figures in results.items())
    )

    def ratios(ours, theirs):
        return [a / b for a, b in zip(results[ours], results[theirs], strict=True)]

    rows = ([*pair, spread(ratios(*pair), ".2f")] for pair in pairs)
    print_table(title, ["", "Against", "Ratio"], rows)
