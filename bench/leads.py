"""Our speed over the fastest peer, and where that comparison means something."""

from bench.cases import TOLERANCE
from bench.contenders import NO_AMX, PEER_PRECISIONS
from bench.results import Results, Timing, ratio

# The ISAs that have a dot-product instruction for each low precision.
_NATIVE = {
    "bf16": ("avx512_bf16", "neon_bf16"),
    "int8": ("avx_vnni", "avx512_vnni", "avx512_bf16", "neon_dot", "neon_bf16"),
    "int16": ("avx_vnni", "avx512_vnni", "avx512_bf16"),
}


def is_native(results: Results, precision: str) -> bool:
    return precision == "f32" or results.isa in _NATIVE[precision]


def native_precisions(results: Results) -> list[str]:
    """A win over a peer that emulates a precision would say nothing."""
    return [each for each in PEER_PRECISIONS if is_native(results, each)]


def stays_f32(results: Results, case: str) -> bool:
    """A small cell multiplies in f32 whatever is asked, as its error in int8 shows."""
    in_int8 = results.ours(case, "int8")
    return in_int8 is not None and in_int8.error <= TOLERANCE["f32"]


def runs_in(results: Results, case: str, precision: str) -> bool:
    return precision == "f32" or not stays_f32(results, case)


def fastest_peer(results: Results, case: str, precision: str, threads: int = 1) -> Timing | None:
    """On at most that many threads. On a CPU with AMX, oneDNN is capped below it."""
    peers = results.peers
    if precision != "f32":
        peers = [peer for peer in peers if peer + NO_AMX not in peers]
    found = (results.best(case, peers, precision, count) for count in {1, threads})
    return min(filter(None, found), key=lambda timing: timing.minimum, default=None)


def lead(results: Results, case: str, precision: str, threads: int = 1) -> float | None:
    peer = fastest_peer(results, case, precision, threads)
    return ratio(peer, results.ours(case, precision, threads))
