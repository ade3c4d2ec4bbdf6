"""Each bound is two to three times the error that docs/precision.md gives, or less."""

import pytest

from trained_models import g2p_en, klon_centaur, rnnoise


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
