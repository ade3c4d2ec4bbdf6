"""torch.compile and torch.export, on models that have never run. Also on the oldest PyTorch."""

import copy
import pickle

import pytest
import torch
from torch import nn
from torch_support import Doubling

import raggedrnn as rr
from raggedrnn.torch import accelerate, report

pytestmark = pytest.mark.filterwarnings("ignore:raggedrnn does not run")


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.rnn, self.cell = nn.GRU(5, 6), nn.GRUCell(6, 3)

    def forward(self, x):
        return self.cell(self.rnn(x[:, None])[0][-1]).relu()


MODELS = {
    "gru": lambda: nn.GRU(5, 6),
    "lstm": lambda: nn.LSTM(5, 6, 2, bidirectional=True),
    "subclass": lambda: Doubling(5, 6),
    "cell": lambda: nn.GRUCell(5, 6),
    "lstm cell": lambda: nn.LSTMCell(5, 6),
    "network": Network,
}
X = torch.linspace(-1, 1, 35).reshape(7, 5)


@pytest.fixture(autouse=True)
def fresh_compiler(inference):
    torch.compiler.reset()


@pytest.mark.parametrize("make", MODELS.values(), ids=MODELS)
@pytest.mark.parametrize("prepare", [lambda model: model, copy.deepcopy], ids=["itself", "a copy"])
def test_the_first_call_and_the_first_with_new_weights(make, prepare):
    model, other = make(), make()
    wanted = model(X)
    compiled = torch.compile(model := prepare(accelerate(model)), backend="aot_eager")
    torch.testing.assert_close(compiled(X), wanted)
    model.load_state_dict(other.state_dict())
    torch.testing.assert_close(compiled(X), other(X))
    first = report(model)[0]
    assert (first.served, len(first.fallbacks)) == (
        (0, 1) if isinstance(model, nn.RNNCellBase) else (2, 0)
    )


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("strict", [False, True])
def test_export(name, strict):
    wanted = (model := MODELS[name]())(X)
    try:
        torch.export.export(copy.deepcopy(model), (X,), strict=strict)
    except Exception as error:
        pytest.skip(f"this PyTorch cannot export the plain model: {type(error).__name__}")
    exported = torch.export.export(accelerate(model), (torch.zeros_like(X),), strict=strict)
    torch.testing.assert_close(exported.module()(X), wanted)


def test_our_own_calls_inside_a_compiled_function():
    gru = rr.Gru.from_torch(nn.GRU(5, 6))
    stream = gru.stream(7)

    def function(x):
        stream.reset()
        return rr.layer_norm(gru(2 * x)[0] + stream.step(x)).relu()

    torch.testing.assert_close(torch.compile(function, backend="aot_eager")(X), function(X))


def test_an_older_pickle_finds_the_service_of_a_module_that_pickles_its_own_attributes():
    service = accelerate(nn.GRU(5, 6))._raggedrnn_service
    stored = pickle.dumps(service, 0).replace(b"._torch.drop_in.", b"._drop_in.")
    assert type(pickle.loads(stored)) is type(service)
    assert set(vars(service)) == {
        "served",
        "fallbacks",
        "_subject",
        "_precision",
        "_voice",
        "_packed",
    }
