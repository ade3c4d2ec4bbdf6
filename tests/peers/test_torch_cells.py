"""PyTorch's LSTMs and plain RNNs, imported and accelerated."""

import copy
import json

import pytest
import torch
from safetensors.torch import save_file
from torch import nn
from torch.nn.utils import rnn
from torch_support import assert_close

import raggedrnn as rr
from raggedrnn._cli import main
from raggedrnn.torch import accelerate, report

pytestmark = [
    pytest.mark.filterwarnings("ignore:LSTM with projections"),
    pytest.mark.usefixtures("inference"),
]

MODULES = [
    (nn.LSTM, {}),
    (nn.LSTM, {"proj_size": 7}),
    (nn.RNN, {}),
    (nn.RNN, {"nonlinearity": "relu"}),
]
every_module = pytest.mark.parametrize(("kind", "options"), MODULES)


def random_like(state):
    return tuple(map(random_like, state)) if isinstance(state, tuple) else torch.randn_like(state)


def as_rows(state):
    return (torch.cat(state, -1) if isinstance(state, tuple) else state).transpose(0, 1).flatten(1)


@every_module
@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("bidirectional", [False, True])
def test_from_torch(isa, kind, options, bias, bidirectional):
    module = kind(5, 18, 3, bias=bias, batch_first=True, bidirectional=bidirectional, **options)
    x = torch.randn(4, 7, 5)
    y, final = module(x, state := random_like(module(x)[1]))
    activation = getattr(module, "nonlinearity", None)
    for source in (module, module.state_dict()):
        ours = rr.Rnn.from_torch(source, activation=activation, isa=isa)
        assert_close(ours(x, state=as_rows(state)), (y, as_rows(final)))


def test_each_class_sees_its_own_kind_and_a_guess_is_announced():
    model = nn.ModuleDict({"a": nn.GRU(2, 3), "b": nn.LSTM(2, 4), "c": nn.RNN(2, 5)})
    assert (rr.Gru.from_torch(model).output_size, rr.Lstm.from_torch(model).output_size) == (3, 4)
    with pytest.warns(UserWarning, match="tanh is assumed: pass it as activation="):
        rr.Rnn.from_torch(model.state_dict(), prefix="c")


@every_module
@pytest.mark.parametrize("form", ["time-major", "batch-major", "unbatched", "sorted", "unsorted"])
@pytest.mark.parametrize("stack", [{"bias": False}, {"num_layers": 2, "bidirectional": True}])
def test_the_drop_in(kind, options, form, stack):
    module = kind(5, 18, batch_first=form == "batch-major", **options, **stack)
    x = torch.randn(7, 5) if form == "unbatched" else torch.randn(7, 4, 5)
    if form.endswith("sorted"):
        lengths = [7, 5, 5, 1] if form == "sorted" else [2, 7, 1, 5]
        x = rnn.pack_padded_sequence(x, lengths, enforce_sorted=form == "sorted")
    ours = accelerate(copy.deepcopy(module), strict=True)
    for state in (None, random_like(module(x)[1])):
        assert_close(ours(x, state), module(x, state))
    assert report(ours)[0].served == 2


@pytest.mark.parametrize(
    ("kind", "options"),
    [(nn.LSTMCell, {}), (nn.RNNCell, {}), (nn.RNNCell, {"nonlinearity": "relu"})],
)
@pytest.mark.parametrize("batch", [(), (4,)])
def test_the_cell_drop_in(kind, options, batch):
    cell, x = kind(5, 18, **options), torch.randn(*batch, 5)
    ours, state = accelerate(copy.deepcopy(cell), strict=True), random_like(cell(x))
    assert_close((ours(x), ours(x, state)), (cell(x), cell(x, state)))
    assert report(ours)[0].served == 2


@every_module
def test_changed_weights_are_noticed_and_bad_states_get_pytorchs_error(kind, options):
    module, x = accelerate(kind(5, 18, **options), strict=True), torch.randn(7, 2, 5)
    module(x)
    module.load_state_dict(kind(5, 18, **options).state_dict())
    assert_close(module(x), kind.forward(module, x))
    list(module.parameters())[-1].data.mul_(3)
    assert_close(module(x), kind.forward(module, x))
    with pytest.raises(RuntimeError, match="Expected hidden"):
        module(x, module(torch.randn(7, 3, 5))[1])


@every_module
@pytest.mark.filterwarnings("ignore:.*tanh is assumed")
def test_the_bench_command_gives_every_peer_the_same_model(tmp_path, capfd, kind, options):
    save_file(
        kind(5, 18, 2, bidirectional=True, **options).state_dict(), tmp_path / "m.safetensors"
    )
    assert main(["bench", str(tmp_path / "m.safetensors"), "--json", "--steps", "3"]) == 0
    (record,) = json.loads(capfd.readouterr()[0])[f"{kind.__name__.lower()}s"]
    errors = {t["contender"]: t["error"] for t in record["timings"] if "f32" in t["contender"]}
    assert "torch f32" in errors
    assert max(errors.values()) < 1e-5


def test_an_rnn_is_imported_by_the_mode_that_it_computes():
    module = torch.nn.RNN(5, 7)
    module.nonlinearity = "relu"
    assert rr.Rnn.from_torch(module).layers[0].forward.activation == "tanh"
