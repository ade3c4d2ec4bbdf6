"""What a run found, as it is saved in JSON. Times are in seconds per call."""

import json
import os
import platform
import statistics
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path

import raggedrnn
from bench import machine
from bench.contenders import OURS, is_ours
from bench.limits import Limits


@dataclass(frozen=True)
class Method:
    rounds: int
    turn_seconds: float  # The least length of a turn.
    case_seconds: float  # After this long, a case that has had its least rounds starts no more.


@dataclass
class Timing:
    case: str
    contender: str
    precision: str
    threads: int
    variant: str
    library: str
    stand_in: bool  # It ran another kind of cell, in the same shape.
    failure: str  # Why there are no times, or empty.
    rounds: list[int]  # Those in which it had a turn.
    round_minima: list[float]
    median: float
    spread: float  # The interquartile range over the median.
    error: float
    share: float | None = None  # Ours only: the least time that the machine allows, over ours.
    limit: str = ""  # What sets that time.

    @property
    def minimum(self) -> float:
        return min(self.round_minima, default=float("inf"))


@dataclass(frozen=True)
class Footprint:
    """Bytes of ours, beyond the weights, the input and the output."""

    case: str
    threads: int
    used: int
    allowed: int


@dataclass(frozen=True)
class WholeModel:
    name: str
    runtime: str  # ONNX Runtime's version.
    gains: dict[str, float]  # By precision: ONNX Runtime's time alone, over its time with ours.
    errors: dict[str, float]  # As a share of the largest magnitude in an output.

    @property
    def is_real(self) -> bool:
        """Such a model is named by its folder and its file."""
        return "/" in self.name


@dataclass(frozen=True)
class InRounds:
    name: str
    seconds: dict[str, list[float]]  # Of one slot's frame, in each round.

    def typical(self, name: str) -> float:
        return statistics.median(self.seconds[name])

    def pairs(self, first: str, second: str) -> list[tuple[float, float]]:
        return list(zip(self.seconds.get(first, []), self.seconds.get(second, []), strict=False))

    def ratio(self, above: str, below: str) -> float | None:
        ratios = [a / b for a, b in self.pairs(above, below)]
        return statistics.median(ratios) if ratios else None


@dataclass(frozen=True)
class TimedProgram(InRounds):
    """Among its contenders, a precision's name is our native call."""

    errors: dict[str, float]  # By precision, as a share of the output's largest magnitude.
    rested: dict[str, float]  # Of a frame after a sleep.
    left_out: list[str]  # The peers that fail on it, or are wrong.
    compile_seconds: float
    libraries: str


@dataclass(frozen=True)
class TimedSlots(InRounds):
    load_seconds: float
    file_share: float  # Of the ONNX file's size.
    slot_bytes: int


@dataclass(frozen=True)
class TimedWeb(InRounds):
    """Among its contenders, a precision's name is the WebAssembly module."""

    node: str  # Its version.


@dataclass
class Results:
    method: Method
    cap: str  # The ISA that was asked for, or empty.
    isa: str
    cpu: str
    system: str
    isas: list[str]  # All that the CPU runs.
    cores: int
    limits: Limits = field(default_factory=lambda: Limits({}, {}, {}))
    timings: list[Timing] = field(default_factory=list)
    footprints: list[Footprint] = field(default_factory=list)
    models: list[WholeModel] = field(default_factory=list)
    programs: list[TimedProgram] = field(default_factory=list)
    slots: list[TimedSlots] = field(default_factory=list)
    web: list[TimedWeb] = field(default_factory=list)
    lac: dict[str, float] = field(default_factory=dict)
    real_use: dict[str, float] = field(default_factory=dict)
    new_shape_cost: float | None = None  # The time of a first call over that of a repeated one.
    silence_cost: float | None = None  # Over the time of sound.
    subnormal_costs: dict[str, float] = field(default_factory=dict)  # Over the usual time.
    idle_shares: dict[str, float] = field(default_factory=dict)  # Of one core.
    busy_costs: dict[str, float] = field(default_factory=dict)  # Two threads' time over one's.

    @classmethod
    def begin(cls, method: Method, cap: str) -> "Results":
        isas = list(raggedrnn.isas())
        host = (machine.cpu_name(), platform.platform(), isas, os.cpu_count() or 1)
        return cls(method, cap, cap or isas[0], *host)

    @classmethod
    def load(cls, path: Path) -> "Results":
        fields = json.loads(path.read_text())
        fields.update(
            method=Method(**fields["method"]),
            limits=Limits(**fields["limits"]),
            timings=[Timing(**timing) for timing in fields["timings"]],
            footprints=[Footprint(**footprint) for footprint in fields["footprints"]],
            models=[WholeModel(**model) for model in fields["models"]],
            programs=[TimedProgram(**program) for program in fields["programs"]],
            slots=[TimedSlots(**each) for each in fields["slots"]],
            web=[TimedWeb(**each) for each in fields["web"]],
        )
        return cls(**fields)

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(asdict(self), indent=1))

    def best(
        self, case: str, contenders: Iterable[str], precision: str, threads: int = 1
    ) -> Timing | None:
        """The fastest variant of any of these contenders that gave a right result."""
        wanted = {(case, contender, precision, threads) for contender in contenders}
        found = [t for t in self.timings if (t.case, t.contender, t.precision, t.threads) in wanted]
        return min((t for t in found if not t.failure), key=lambda t: t.minimum, default=None)

    def ours(self, case: str, precision: str, threads: int = 1) -> Timing | None:
        return self.best(case, [OURS], precision, threads)

    @property
    def peers(self) -> list[str]:
        names = dict.fromkeys(timing.contender for timing in self.timings)
        return [name for name in names if not is_ours(name)]


def ratio(numerator: Timing | None, denominator: Timing | None) -> float | None:
    """The median, over the rounds that both took part in, of the ratio of their times."""
    if not numerator or not denominator:
        return None
    below = dict(zip(denominator.rounds, denominator.round_minima, strict=True))
    above = zip(numerator.rounds, numerator.round_minima, strict=True)
    return statistics.median(time / below[number] for number, time in above if number in below)
