"""Whether a high score can tell sarcasm from plain abuse."""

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
    scores = score_after(scorer, [], [Utterance(clean(text)) for text in INSULTS]).scores
    cutoffs = 0.5, 0.7, scorer.threshold
    print_table(
        f"{len(INSULTS)} invented insults, of which the highest scores {scores.max():.3f}",
        ["Score", "Insults that reach it"],
        ([cutoff, int((scores >= cutoff).sum())] for cutoff in cutoffs),
    )
