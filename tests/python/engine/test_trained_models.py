import pytest

import trained_models


@pytest.mark.parametrize("model", trained_models.MODELS)
def test_f32_gives_the_expected_output(test_data, isa, model):
    assert model(test_data / "models", isa=isa).max() <= 2e-4


@pytest.mark.parametrize("low", ["bf16", "int8"])
def test_rnnoise_keeps_its_gains_although_its_state_is_unbounded(test_data, isa, low):
    assert trained_models.rnnoise(test_data / "models", precision=low, isa=isa).mean() <= 0.015
