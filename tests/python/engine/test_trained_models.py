"""Each bound is two to three times the error that docs/precision.md gives, or less."""

import numpy as np
import pytest

from trained_models import (
    dtln,
    g2p_en,
    klon_centaur,
    load,
    resemblyzer,
    resemblyzer_outputs,
    rnnoise,
)


@pytest.mark.parametrize(
    ("model", "precision", "largest", "mean"),
    [
        (g2p_en, "f32", 1.5e-5, 4e-7),
        (klon_centaur, "f32", 1.5e-5, 7e-7),
        (rnnoise, "f32", 6e-6, 3e-7),
        (g2p_en, "bf16", 0.03, 8e-4),
        (rnnoise, "bf16", 0.02, 7e-4),
        (g2p_en, "int8", 0.15, 0.0035),
        (rnnoise, "int8", 0.12, 0.004),  # Its state is unbounded.
    ],
)
def test_errors_are_those_of_the_manual(test_data, isa, model, precision, largest, mean):
    if (model, precision) == (rnnoise, "int8") and isa in ("avx2", "avx512"):  # Coarser codes.
        largest, mean = 0.35, 0.0065
    errors = model(test_data / "models", precision=precision, isa=isa)
    assert errors.max() <= largest
    assert errors.mean() <= mean


@pytest.mark.parametrize("model", [g2p_en, rnnoise, dtln, resemblyzer])
def test_int16_has_at_most_an_eighth_of_the_error_of_bf16(test_data, isa, model):
    fine, coarse = (
        model(test_data / "models", precision=p, isa=isa).mean() for p in ("int16", "bf16")
    )
    assert fine <= coarse / 8


def test_resemblyzer_tells_its_speakers_apart_in_int8(test_data, isa):
    given, wanted = load(test_data / "lstm/resemblyzer")
    exact, low = (
        resemblyzer_outputs(test_data / "models", precision=p, isa=isa) for p in ("f32", "int8")
    )
    assert max(np.abs(exact[k] - wanted[k]).max() / np.abs(wanted[k]).max() for k in exact) <= 2e-4
    low = low["embedding"]
    cosines = (low * exact["embedding"]).sum(1)
    assert cosines.min() >= 0.997  # It is 0.9979, and any change of last bits moves it by 0.0002.
    assert cosines.mean() >= 0.9989
    nearest = (low @ low.T - 2 * np.eye(20)).argmax(1)
    assert (given["speaker"][nearest] == given["speaker"]).all()
