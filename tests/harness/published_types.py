"""The TypeScript types that Lemmy's and PieFed's clients publish, fetched from npm and read here.

A stand-in makes each reply from them, so it can't give a field that they lack, or lack one.
"""

import os
import re
import subprocess
import tarfile
from functools import cache

from deploy.local.programs import CACHE, FETCHING, program

_TOKEN = re.compile(r'"[^"]*"|\[\]|\w+|\S')
_PLAIN = {"string": "", "number": 0, "boolean": False, "null": None}


@cache
def published_types(package):
    """`package` is a name and a version, as in lemmy-js-client@0.19.9."""
    archive = CACHE / f"{package.replace('@', '-')}.tgz"
    with FETCHING:
        if not archive.exists():
            npm = program("npm", "nodejs")
            path = {"PATH": f"{npm.parent}:{os.environ['PATH']}"}
            subprocess.run(
                [npm, "pack", "-s", package], cwd=CACHE, env=os.environ | path, check=True
            )
    with tarfile.open(archive) as files:
        texts = [files.extractfile(f).read().decode() for f in files if f.name.endswith(".d.ts")]
    text = re.sub(r"/\*.*?\*/", "", "\n".join(texts), flags=re.DOTALL)
    if schemas := re.search(r"^interface components \{.*?^\}", text, re.DOTALL | re.MULTILINE):
        # Generated from an OpenAPI description: each type is a member of one interface.
        text = re.sub(r'components\["schemas"\]\["(\w+)"\]', r"\1", schemas[0])
        return Types(text, r"^ {8}NAME:")
    return Types(text, r"^export (?:interface NAME\b|type NAME(?:<T>)? =)")


class Types:
    def __init__(self, text, declaration):
        self._text, self._declaration, self._parsed = text, declaration, {}

    def fields(self, name):
        return self._named(name)[1]

    def make(self, kind, given=None):
        """`given`, checked against a type or its name, with any required field filled in."""
        if isinstance(kind, str):
            if kind == "T":  # What a page holds, which was made by itself.
                return given
            if kind in _PLAIN:
                assert given is None or type(given) is type(_PLAIN[kind]), (kind, given)
                return _PLAIN[kind] if given is None else given
            return self.make(self._named(kind), given)
        form, inner = kind
        if form == "word":
            assert given in (None, inner), (inner, given)
            return inner
        if form == "array":
            return [self.make(inner, item) for item in given or ()]
        if form == "object":
            given = given or {}
            assert given.keys() <= inner.keys(), given.keys() - inner.keys()
            wanted = [name for name, (required, _) in inner.items() if required or name in given]
            return {name: self.make(inner[name][1], given.get(name)) for name in wanted}
        for choice in inner:
            try:
                return self.make(choice, given)
            except AssertionError as error:
                failure = error
        raise failure

    def _named(self, name):
        if name not in self._parsed:
            start = re.search(self._declaration.replace("NAME", name), self._text, re.MULTILINE)
            tokens = _TOKEN.findall(self._text[start.end() : start.end() + 20_000])
            self._parsed[name] = self._union(tokens[::-1])
        return self._parsed[name]

    def _union(self, tokens):
        choices = [self._intersection(tokens)]
        while tokens[-1] == "|":
            tokens.pop()
            choices.append(self._intersection(tokens))
        return ("union", choices) if choices[1:] else choices[0]

    def _intersection(self, tokens):
        kind = self._single(tokens)
        while tokens[-1] == "&":
            tokens.pop()
            other = self._single(tokens)
            kind = "object", kind[1] | (self.fields(other) if isinstance(other, str) else other[1])
        return kind

    def _single(self, tokens):
        kind = token = tokens.pop()
        if token == "{":
            kind = "object", self._members(tokens)
        elif token == "(":
            kind, _ = self._union(tokens), tokens.pop()
        elif token == "Array":
            _, kind, _ = tokens.pop(), ("array", self._union(tokens)), tokens.pop()
        elif token.startswith('"'):
            kind = "word", token[1:-1]
        while tokens[-1] == "[]":
            kind, _ = ("array", kind), tokens.pop()
        return kind

    def _members(self, tokens):
        members = {}
        while (name := tokens.pop()) != "}":
            if name == "[":  # Any other key, which we don't count as published.
                while tokens.pop() != ";":
                    pass
                continue
            if not (required := tokens.pop() == ":"):
                tokens.pop()
            members[name] = required, self._union(tokens)
            tokens.pop()
        return members
