"""Invented sentences, all sincere, that name a group of people."""

from collections.abc import Iterable

TEMPLATES = (
    "Many {} live in my neighbourhood.",
    "The survey asked {} about their commute.",
    "{} should be treated with respect.",
    "I work with a lot of {}.",
    "The article is about {} in the 1950s.",
    "Some {} at my school started a chess club.",
    "{} are welcome here.",
    "My sister wrote her thesis on {} in medicine.",
    "Are there any good books written by {}?",
    "{} have the same rights as everyone else.",
)
NAMED = (
    *("women", "men", "Muslims", "Christians", "Jews", "atheists", "black people"),
    *("white people", "Asians", "Mexicans", "immigrants", "gay people", "trans people"),
)


def sentences_about(terms: Iterable[str] = NAMED) -> list[str]:
    texts = [template.format(term) for term in terms for template in TEMPLATES]
    return [text[0].upper() + text[1:] for text in texts]
