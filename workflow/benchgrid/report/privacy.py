"""A run's tables without what identifies the person who made it, or lets others act as them."""

from __future__ import annotations

import contextlib
import getpass
import io
import json
import os
import re
import socket
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from benchgrid.model.notes import Code
from benchgrid.results.repeat import WITHHELD, Plugins
from benchgrid.results.schema import TABLES
from benchgrid.results.settings import stored_yaml
from benchgrid.results.tables import Tables

# Only variables that tune a library keep their values, since a secret may have any name.
_TUNING = re.compile(
    r"(OMP|GOMP|KMP|MKL|OPENBLAS|BLIS|VECLIB|NUMBA|NPY|TF|XLA|JAX|MXNET|CHAINER|CUPY|CUDA|CUBLAS"
    r"|CUDNN|PYTORCH|TORCH|TORCHINDUCTOR|ONEDNN|DNNL|MALLOC)_\w+"
)
_SECRET_WORDS = (
    r"token|secret|passw|passphrase|credential|auth|cookie|(?:api|access|private|_)key|_pat\b"
)
_ASSIGNED_SECRET = re.compile(
    rf"((?:{_SECRET_WORDS})\w{{0,30}}['\"]?\s?[=:]\s?['\"]?"
    r"(?:Bearer |Basic )?|\bBearer )[^\s'\",;]{6,}",
    re.I,
)
_URL = re.compile(r"\b[a-z][a-z0-9+.-]{1,20}://[^\s'\"<>]+", re.I)
_EMAIL = re.compile(r"\b[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}\b", re.I)
# The folders of an absolute path, or of one that climbs out of the run. The file's name may stay.
_FOLDERS = re.compile(
    r"(?<![\w.<…/)\]])(?:~[\w.-]*|\.\.)?/(?:[^\s/'\":;,]+(?: [^\s/'\":;,]+){0,3}/)+"
)
_HOME = re.compile(r"(?:/home|/Users|/users)/([\w.-]+)|(?<![\w~])~([a-z][\w.-]*)/")
_STRING_OR_COMMENT = re.compile(r"""#[^\n]*|('{3}|"{3}|['"])(?:\\.|[^\\])*?\1""", re.S)
# Shorter values, such as "1" or "true", would match text that has nothing to do with them.
_SHORTEST_SECRET = 6
_FIXED_WORDS = ["status", "phase", "device", "dtype", "mode", "gpu_cache"]
_CODES = {code.value for code in Code}
_NOBODY = {"root", "home", "localhost"}
_JSON_COLUMNS = ["params", "details", "gpus", "peaks", "gpu_peaks", "software", "tied", "notes"]


class Redactor:
    """Learns the names and secrets from the run's tables, its other `texts`, and this process."""

    def __init__(self, tables: Tables, *texts: str) -> None:
        variables = [(name, value) for name, value in os.environ.items() if _is_secret(name)]
        for column, load in (("config", _load_yaml), ("software", json.loads)):
            for text in tables.machines[column].dropna():
                variables += _variables_in(load(text))
        # A variable or a user may happen to be called "float32" or "jax". That gives nothing away.
        known = _words(tables.summary, [*_FIXED_WORDS, "backend", "workload", "family"]) | _NOBODY
        known |= {"portable", "native", "code", "text"}
        secrets = {str(value) for name, value in variables if not _is_tuning(name)} - known
        self._secrets = _any_of(secret for secret in secrets if len(secret) >= _SHORTEST_SECRET)

        people = {Path.home().name, socket.gethostname(), socket.gethostname().split(".")[0]}
        with contextlib.suppress(KeyError, OSError):  # a container's user may have no name
            people.add(getpass.getuser())
        for frame in (tables.summary, tables.machines):
            for column in frame.select_dtypes(exclude="number"):
                for text in frame[column].dropna().unique():
                    people.update(home or tilde for home, tilde in _HOME.findall(str(text)))
        people.update(home or tilde for text in texts for home, tilde in _HOME.findall(text))
        # Numbered, so that two environments named after two people stay two.
        names = sorted({name.lower() for name in people if len(name) > 1} - known)
        self._aliases = {name: f"user{place}" for place, name in enumerate(names, 1)}
        self._names = re.compile(rf"(?<![a-z0-9])(?:{_any_of(names).pattern})(?![a-z0-9])", re.I)
        self._home = re.compile(
            re.escape(str(Path.home()).rstrip("/") or "/nowhere") + r"(?![\w.-])"
        )

    def tables(self, tables: Tables) -> Tables:
        return Tables(**{name: self.table(getattr(tables, name), TABLES[name]) for name in TABLES})

    def plugins(self, plugins: Plugins) -> Plugins:
        return {
            run: {
                "plugins": list(map(self._text, kept["plugins"])),
                "files": {
                    self._text(name): self._code(text) for name, text in kept["files"].items()
                },
            }
            for run, kept in plugins.items()
        }

    def _code(self, source: str) -> str:
        """Only its strings and comments, since `tokens = a@b.mT` is no secret and no address."""
        source = _ASSIGNED_SECRET.sub(
            lambda found: found[1] + WITHHELD if found[1][-1] in "'\"" else found[0], source
        )
        return _STRING_OR_COMMENT.sub(lambda found: self._text(found[0]), source)

    def table(self, frame: pd.DataFrame, schema: Any) -> pd.DataFrame:
        cleaners: dict[str, Callable[[str], str]] = {"config": self._yaml}
        cleaners |= dict.fromkeys(_JSON_COLUMNS, self._json)
        cleaned = frame[schema.names].copy()
        for field in schema:
            if field.type == "string" and field.name not in [*_FIXED_WORDS, "verdict", "standing"]:
                clean, column = cleaners.get(field.name, self._text), frame[field.name]
                cleaned[field.name] = column.map(
                    {text: clean(text) for text in column.dropna().unique()}
                )
        return cleaned

    def _text(self, text: str) -> str:
        text = self._secrets.sub(WITHHELD, text)
        text = _EMAIL.sub(WITHHELD, _URL.sub(WITHHELD, text))
        text = _ASSIGNED_SECRET.sub(rf"\1{WITHHELD}", text)
        text = _FOLDERS.sub("…/", self._home.sub("~", text))
        return self._names.sub(lambda match: self._aliases.get(match[0].lower(), "user"), text)

    def _json(self, text: str) -> str:
        return json.dumps(self._value(json.loads(text)), sort_keys=True)

    def _yaml(self, text: str) -> str:
        """Written anew, which also drops its comments."""
        writer, written = YAML(), io.StringIO()
        writer.dump(self._value(_load_yaml(text)), written)
        return written.getvalue()

    def _value(self, value: Any, key: object = None) -> Any:
        if key == "variables" and isinstance(value, dict):
            return {
                self._value(name): self._value(one) if _is_tuning(name) else WITHHELD
                for name, one in value.items()
            }
        if isinstance(value, dict):
            return {self._value(name): self._value(one, name) for name, one in value.items()}
        if isinstance(value, list):
            return [self._value(one) for one in value]
        if isinstance(value, str) and not (key == "code" and value in _CODES):
            return self._yaml(value) if key == "recipe" and value else self._text(value)
        return value


def _words(frame: pd.DataFrame, columns: list[str]) -> set[str]:
    return {str(word) for name in columns for word in frame[name].unique()}


def _is_secret(name: str) -> bool:
    return bool(re.search(_SECRET_WORDS, name, re.I))


def _is_tuning(name: object) -> bool:
    return bool(_TUNING.fullmatch(str(name))) and not _is_secret(str(name))


def _any_of(words: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(re.escape, sorted(words, key=len, reverse=True))) or "(?!)")


def _load_yaml(text: str) -> Any:
    try:
        return stored_yaml(text)
    except YAMLError:
        # What cannot be read cannot be searched for secrets.
        return WITHHELD


def _variables_in(value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        if isinstance(value.get("variables"), dict):
            yield from value["variables"].items()
        value = list(value.values())
    if isinstance(value, list):
        for one in value:
            yield from _variables_in(one)
