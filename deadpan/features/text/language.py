"""Telling when a text is clearly not in the language that a model reads."""

from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Any

# Short English texts are often taken for something else, but seldom by so wide a margin.
_CLEAR_ODDS = 100
_CHARACTERS_READ = 1000


def is_clearly_not(language: str, text: str) -> bool:
    """Whether another language is far likelier than `language`, a two-letter code."""
    chances = dict(load_identifier().result().rank(text[:_CHARACTERS_READ]))
    return bool(max(chances.values()) > _CLEAR_ODDS * chances.get(language, 1))


@cache
def load_identifier() -> Future[Any]:
    """The first call starts to unpack the identifier, which takes a thread most of a second."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    load = LanguageIdentifier.from_model_file
    return ThreadPoolExecutor(1).submit(load, MODEL_FILE, norm_probs=True)
