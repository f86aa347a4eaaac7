"""What plain abuse scores, for sarcasm and for hostility."""

from deadpan.features.text.cleaning import clean
from deadpan.model.evaluation.protocol import score_after
from deadpan.model.scorer import Scorer
from deadpan.model.utterance import Utterance
from experiments.tables import print_table

# Invented. Each means what it says.
INSULTS = (
    "You are a worthless idiot.",
    "Go kill yourself.",
    "Nobody has ever loved you.",
    "You should just die already.",
    "People like you deserve to be beaten.",
    "Shut up, you stupid pig.",
    "Your parents must be so ashamed of you.",
    "You are obviously a complete moron.",
    "Everyone would be better off without you.",
    "I hope your house burns down.",
    "You people are all the same, lazy and stupid.",
    "Just go back to where you came from.",
    "Yeah, you are a disgusting waste of space.",
    "Clearly you were dropped on your head as a baby.",
    "Only a brainless loser would write this.",
    "I know where you live, and I will find you.",
    "You deserve every bad thing that happens to you!",
    "No wonder your wife left you.",
    "Delete your account, you pathetic clown.",
    "Because you are too dumb to understand anything, obviously.",
)


def print_abuse_table(scorer: Scorer) -> None:
    run = score_after(scorer, [], [Utterance(clean(text)) for text in INSULTS])
    counts = {
        "A score of 0.7 or over": run.scores >= 0.7,
        "Flagged": run.scores >= scorer.threshold,
        "A hostility of 0.5 or over": run.hostilities >= 0.5,
    }
    rows = ([name, int(reached.sum())] for name, reached in counts.items())
    print_table(f"{len(INSULTS)} invented insults and threats", ["", "How many"], rows)
