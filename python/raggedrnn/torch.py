"""Runs the recurrent modules of a PyTorch model on raggedrnn: ``accelerate(model)``."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from raggedrnn import _core, _extras, _options
from raggedrnn._torch.drop_in import causes, classes, modules
from raggedrnn._torch.drop_in.causes import Cause
from raggedrnn._torch.drop_in.service import Service, Voice

with _extras.needs("torch"):
    import torch
    from torch import nn

__all__ = ["Usage", "accelerate", "report", "restore"]

_restore = classes._restore

Model = TypeVar("Model", bound=nn.Module)

_RECURRENT = ("GRU", "GRUCell", "LSTM", "LSTMCell", "RNN", "RNNCell")


@dataclass(frozen=True)
class Usage:
    """Who has run one recurrent module since it was accelerated."""

    name: str  # As in named_modules(): "" for the model itself.
    precision: str | None  # None if it is not accelerated.
    served: int  # The calls that raggedrnn ran.
    fallbacks: dict[str, int]  # The calls that PyTorch ran, by cause.


def accelerate(
    model: Model,
    precision: str = "f32",
    *,
    only: str | Iterable[str] | None = None,
    strict: bool = False,
) -> Model:
    """Makes every nn.GRU, nn.LSTM and nn.RNN in the model, and their cells, run on raggedrnn.

    The modules are changed in place, and keep their parameters, hooks and state_dict. A call that
    we cannot compute as PyTorch would is left to PyTorch, with one warning for each cause. The
    commonest is that gradients are needed: call the model under torch.no_grad().

    Args:
        precision: As for `Rnn`.
        only: Names from model.named_modules(). Only these and the modules within them are changed.
        strict: Raises RuntimeError in place of each warning.
    """
    _options.choice("precision", precision, _core.Precision)
    voice = Voice(_options.flag("strict", strict))
    chosen = _recurrent_modules(model, only)
    if not chosen:
        absence = Cause(
            "it has no recurrent module", "accelerate a model with an nn.GRU or nn.LSTM"
        )
        is_script = isinstance(model, torch.jit.ScriptModule)
        voice.say("the model", causes.SCRIPTED if is_script else absence)
    for name, module in chosen.items():  # First, so that a strict refusal changes nothing.
        if obstacle := _obstacle(module):
            voice.say(_subject(name, module), obstacle)
    for name, module in chosen.items():
        if isinstance(module, tuple(modules.OURS)):
            classes.install(module)
            vars(module).update(
                _raggedrnn_precision=precision,
                _raggedrnn_strict=bool(strict),
                _raggedrnn_service=Service(_subject(name, module), precision, voice),
            )
    return model


def report(model: nn.Module) -> list[Usage]:
    """For each recurrent module, the calls that raggedrnn served and those that it did not."""

    def usage(name: str, module: nn.Module) -> Usage:
        if not isinstance(module, modules.Accelerated):
            return Usage(name, None, 0, {})
        service = modules.service_of(module)
        return Usage(name, module._raggedrnn_precision, service.served, dict(service.fallbacks))

    return [usage(*each) for each in _recurrent_modules(model).items()]


def restore(model: Model) -> Model:
    """Undoes `accelerate`: the modules have their own classes again."""
    for module in _recurrent_modules(model).values():
        if isinstance(module, modules.Accelerated):
            classes.uninstall(module)
    return model


def _recurrent_modules(model: Any, only: str | Iterable[str] | None = None) -> dict[str, Any]:
    if not isinstance(model, nn.Module):
        raise TypeError(f"model: expected a torch.nn.Module, got {type(model).__name__}")
    found = {name: module for name, module in model.named_modules() if _is_recurrent(module)}
    if only is None:
        return found
    named = dict(model.named_modules(remove_duplicate=False))
    wanted: set[int] = set()
    for name in [only] if isinstance(only, str) else only:
        within = list(filter(_is_recurrent, named[name].modules())) if name in named else []
        if not within:
            names = ", ".join(map(repr, found)) or "this model has none"
            raise ValueError(f"only: expected names of recurrent modules ({names}), got {name!r}")
        wanted.update(map(id, within))
    if not wanted:
        raise ValueError("only: expected at least one name, or None for all")
    return {name: module for name, module in found.items() if id(module) in wanted}


def _is_recurrent(module: nn.Module) -> bool:
    if isinstance(module, torch.jit.ScriptModule):
        return getattr(module, "original_name", "") in _RECURRENT
    is_quantized = _is_quantized(module) and type(module).__name__ in _RECURRENT
    return is_quantized or isinstance(module, nn.RNNBase | nn.RNNCellBase)


def _is_quantized(module: nn.Module) -> bool:
    return type(module).__module__.startswith("torch.ao.")


def _obstacle(module: nn.Module) -> Cause | None:
    """What keeps a module's calls from ever reaching us."""
    if isinstance(module, torch.jit.ScriptModule):
        return causes.SCRIPTED
    if _is_quantized(module):
        return causes.QUANTIZED
    if not isinstance(module, tuple(modules.OURS)):
        return Cause("it is a kind of cell that we lack", "leave it out with only=")
    was_wrapped = getattr(module, "_raggedrnn_was_wrapped", True)  # Before it was accelerated.
    if "forward" in vars(module) and was_wrapped:
        return Cause("its forward has been replaced", "accelerate it before wrapping it")
    return None


def _subject(name: str, module: nn.Module) -> str:
    kind = getattr(module, "original_name", type(module).__name__)
    return f"the {kind} {name!r}" if name else f"the {kind}"
