"""The files of a saved model: a program, and its parameters in one file or in one each."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from raggedrnn import _formats
from raggedrnn._arrays import Array
from raggedrnn._paddle.program import Program, Value
from raggedrnn._paddle.tensor_file import read_tensor, read_tensors

_MOST_PROGRAM_BYTES = 256 << 20
_OLD_NAMES = ("__model__", "model")
_OLD_COMBINED_NAMES = ("__params__", "params", "__model__.pdiparams")


class DamageError(ValueError):
    """A fault of the files, and not of one operator."""


@contextmanager
def damaged_as(fault: str) -> Iterator[None]:
    """A field of a damaged program can hold anything, and so can fail in any way."""
    try:
        yield
    except (AttributeError, LookupError, OverflowError, RecursionError, TypeError) as error:
        raise ValueError(f"{fault} ({type(error).__name__}: {error})") from None


def names_a_model(path: Path) -> bool:
    """Whether it is meant as a Paddle model, by its name or its first bytes."""
    suffix = path.suffix.lower()
    if path.is_dir() or not path.exists():
        return bool(_programs_at(path)) or suffix == ".pdmodel"
    is_old = path.name == "__model__" or (
        path.name == "model" and path.with_name("params").is_file()
    )
    return is_old or suffix in (".pdmodel", ".pdiparams") or _is_json_program(path)


def _is_json_program(path: Path) -> bool:
    if path.suffix.lower() != ".json":
        return False
    with path.open("rb") as file:
        is_marked = re.match(_formats.PADDLE_JSON_START, file.read(512))
    return bool(is_marked or _beside(path, ".pdiparams"))


def _beside(path: Path, *suffixes: str, stem: str = "") -> list[Path]:
    """The files of its folder that have its stem and one of these suffixes, in any letter case."""
    siblings = sorted(path.parent.iterdir()) if path.parent.is_dir() else []
    named = [each for each in siblings if each.stem == (stem or path.stem) and each.is_file()]
    return [each for suffix in suffixes for each in named if each.suffix.lower() == suffix]


def _programs_at(path: Path) -> list[Path]:
    """Of a folder, or of the prefix that a model was saved under."""
    if not path.is_dir():
        return list(filter(names_a_model, _beside(path, ".pdmodel", ".json", stem=path.name)))[:1]
    files = [each for each in sorted(path.iterdir()) if each.is_file()]
    programs = [
        each for each in files if each.suffix.lower() != ".pdiparams" and names_a_model(each)
    ]
    if not programs and (path / "model" / "__model__").is_file():  # As LAC's models have it.
        return [path / "model" / "__model__"]
    return list({each.stem: each for each in programs}.values())  # Both formats of one are one.


def _program_file(path: Path) -> Path:
    if path.is_file() and path.suffix.lower() != ".pdiparams":
        _formats.refuse_others(path, ".pdmodel", ".json")
        return path
    is_parameters = path.suffix.lower() == ".pdiparams"
    found = _programs_at(path.with_suffix("") if is_parameters else path)
    if len(found) > 1:
        raise ValueError(
            f"{path}: name one of its models: {', '.join(each.name for each in found)}"
        )
    if not found:
        path.stat()  # For the operating system's own message.
        raise ValueError(
            f"{path}: found no Paddle program there: a __model__, .pdmodel or .json file"
        )
    return found[0]


def _read_program(path: Path) -> Program:
    if is_json := path.suffix.lower() == ".json":
        from raggedrnn._paddle.json_program import read
    else:
        from raggedrnn._paddle.protobuf_program import read
    data = path.read_bytes()
    try:
        with damaged_as("it is damaged"):
            return read(data)
    except ValueError as error:
        other = "" if is_json else _formats.described(data)
        fault = f"this is {other}" if other else f"not a valid Paddle program: {error}"
        if other and re.match(_formats.PADDLE_JSON_START, data):
            fault = "this is a JSON program of Paddle 3: end its name in .json"
        raise ValueError(f"{path}: {fault}") from None


class SavedModel:
    def __init__(self, path: Path) -> None:
        """`path` is a folder, one of the model's files, or the prefix of their names."""
        self.path = path = _program_file(path)
        if path.stat().st_size > _MOST_PROGRAM_BYTES:
            raise ValueError(f"{path}: too large for a Paddle program, of 256 MiB at most")
        with _formats.naming_placeholders(path):
            self.program = _read_program(path)
        old = [path.with_name(name) for name in _OLD_COMBINED_NAMES if path.name in _OLD_NAMES]
        self._combined = next(filter(Path.is_file, [*_beside(path, ".pdiparams"), *old]), None)

    def files(self) -> list[Path]:
        separate = (self.path.parent / name for name in self.program.parameters)
        return [self.path, *([self._combined] if self._combined else separate)]

    def parameter(self, value: Value) -> Array:
        try:
            array = self._all[value.name] if self._combined else self._separate(value.name)
        except ValueError as error:
            raise DamageError(str(error)) from None
        if list(array.shape) != value.shape:
            raise DamageError(
                f"{self._combined or self.path.parent}: {value.name} has the shape "
                f"{list(array.shape)}, and in the program {value.shape}: it is another model's"
            )
        return array

    @cached_property
    def _all(self) -> dict[str, Array]:
        assert self._combined
        tensors, names = read_tensors(self._combined), sorted(set(self.program.parameters))
        if len(tensors) != len(names):
            raise ValueError(
                f"{self._combined}: it has {len(tensors)} tensors and {self.path.name} has "
                f"{len(names)} parameters, so it is truncated or another model's"
            )
        return dict(zip(names, tensors, strict=True))

    def _separate(self, name: str) -> Array:
        if Path(name).anchor or ".." in Path(name).parts:
            raise ValueError(f"{self.path}: the parameter {name!r} lies outside its folder")
        if not (path := self.path.parent / name).is_file():
            combined = (
                "__params__" if self.path.name in _OLD_NAMES else f"{self.path.stem}.pdiparams"
            )
            raise ValueError(
                f"{self.path}: its parameters are missing: found no {combined} or {name} beside it"
            )
        return read_tensor(path)
