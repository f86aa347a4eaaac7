"""Telling when a text is clearly not in the language that a model reads."""

from functools import cache
from typing import Any

# Short English texts are often taken for something else, but seldom by so wide a margin.
_CLEAR_ODDS = 100
_CHARACTERS_READ = 1000


def is_clearly_not(language: str, text: str) -> bool:
    """Whether another language is far likelier than `language`, a two-letter code."""
    chances = dict(language_identifier().rank(text[:_CHARACTERS_READ]))
    return bool(max(chances.values()) > _CLEAR_ODDS * chances.get(language, 1))


@cache
def language_identifier() -> Any:
    """The first call takes most of a second."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
