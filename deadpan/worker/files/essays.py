"""The Essays corpus, in its published columns."""

from pathlib import Path

from deadpan.errors import BadComment, UserError
from deadpan.messages.parsing import parse_yes_or_no
from deadpan.model.training.essays import Essay
from deadpan.worker.files.comments import Fields, read_parsed

_TRAIT_COLUMNS = ("cext", "cneu", "cagr", "ccon", "copn")
_FEWEST = 10


def read_essays(path: Path) -> list[Essay]:
    essays = list(read_parsed(path, _essay, ["text"]))
    if len(essays) < _FEWEST:
        raise UserError(f"{path} has {len(essays)} essays: give at least {_FEWEST}.")
    return essays


def _essay(fields: Fields) -> Essay:
    if not fields.keys() >= {"text", *_TRAIT_COLUMNS}:
        raise BadComment("an essay needs the columns TEXT, cEXT, cNEU, cAGR, cCON and cOPN")
    traits = tuple(parse_yes_or_no(fields[column], column) for column in _TRAIT_COLUMNS)
    return Essay(str(fields["text"]), traits)
