import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import raggedrnn as rr

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(params=rr.isas())
def isa(request):
    return request.param


@pytest.fixture(params=["f32", "bf16", "int8", "int16"])
def precision(request):
    return request.param


@pytest.fixture(scope="session")
def test_data():
    folder = os.environ.get("RAGGEDRNN_TEST_DATA")
    if not folder:
        pytest.skip("needs other people's data and models: set RAGGEDRNN_TEST_DATA")
    return Path(folder)
