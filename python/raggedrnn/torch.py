"""Runs the recurrent modules of a PyTorch model on raggedrnn: ``accelerate(model)``.

For a tool that owns its model there are `patch` and ``python -m raggedrnn.torch SCRIPT``.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from raggedrnn import _extras, _options
from raggedrnn._torch import quantized
from raggedrnn._torch.drop_in import causes, classes, comparison, launcher, modules, patching
from raggedrnn._torch.drop_in.causes import Cause
from raggedrnn._torch.drop_in.service import Service, Voice

with _extras.needs("torch"):
    import torch
    from torch import nn

__all__ = ["Usage", "accelerate", "compare", "patch", "report", "restore"]

_restore = classes._restore

Model = TypeVar("Model", bound=nn.Module)

_RECURRENT = ("GRU", "GRUCell", "LSTM", "LSTMCell", "RNN", "RNNCell")


@dataclass(frozen=True)
class Usage:
    """Who has run one recurrent module since it was accelerated or patched."""

    name: str  # As in named_modules(): "" for the model itself.
    precision: str | None  # None if it is not accelerated.
    served: int  # The calls that raggedrnn ran.
    fallbacks: dict[str, int]  # The calls that PyTorch ran, by cause.


def accelerate(
    model: Model,
    precision: str | None = None,
    *,
    only: str | Iterable[str] | None = None,
    strict: bool = False,
) -> Model:
    """Makes every nn.GRU, nn.LSTM and nn.RNN in the model, and their cells, run on raggedrnn.

    The modules are changed in place, and keep their parameters, hooks and state_dict. A call that
    we cannot compute as PyTorch would is left to PyTorch, with one warning for each cause. The
    commonest is that gradients are needed: call the model under torch.no_grad().

    Args:
        precision: As for `Rnn`. By default f32, and int8 for what quantize_dynamic has made.
        only: Names from model.named_modules(). Only these and the modules within them are changed.
        strict: Raises RuntimeError in place of each warning.
    """
    _check(precision)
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
            own = precision or quantized.default_precision(module)
            vars(module).update(
                _raggedrnn_precision=own,
                _raggedrnn_strict=bool(strict),
                _raggedrnn_service=Service(_subject(name, module), own, voice),
            )
    return model


def patch(precision: str | None = None) -> patching.Patch:
    """Runs every recurrent module in the process on raggedrnn, also those that are made later.

    It lasts until the result's undo(), or the end of a with block. No module is changed, and
    those that are accelerated keep their own precision. Training is left to PyTorch.

    Args:
        precision: As for `accelerate`.
    """
    _check(precision)
    return patching.Patch(precision, patching.usual_voice()).__enter__()


def compare(model: Callable[..., Any], /, *args: Any, **kwargs: Any) -> comparison.Comparison:
    """Times model(*args, **kwargs) in PyTorch and in each precision, without gradients.

    The model may be any callable, such as a pipeline. A module runs in eval mode, and is left as
    it was.

    Returns:
        Rows with a `precision`, `seconds`, `gain` and `error`, PyTorch's own first. They print as a
        table, and their `recurrent_share` is that of PyTorch's time.
    """
    if not callable(model):
        raise TypeError(f"model: expected a module or another callable, got {type(model).__name__}")
    return comparison.compare(model, args, kwargs)


def report(model: nn.Module) -> list[Usage]:
    """For each recurrent module, the calls that raggedrnn served and those that it did not."""

    def usage(name: str, module: nn.Module) -> Usage:
        is_ours = isinstance(module, modules.Accelerated)
        service = modules.service_of(module) if is_ours else patching.service_of(module)
        if service is None:
            return Usage(name, None, 0, {})
        return Usage(name, service.precision, service.served, dict(service.fallbacks))

    return [usage(*each) for each in _recurrent_modules(model).items()]


def restore(model: Model) -> Model:
    """Undoes `accelerate`: the modules have their own classes again."""
    for module in _recurrent_modules(model).values():
        if isinstance(module, modules.Accelerated):
            classes.uninstall(module)
    return model


def _check(precision: object) -> None:
    if precision is not None:
        _options.precision(precision)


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
    return (
        is_quantized
        or quantized.is_dynamic(module)
        or isinstance(module, nn.RNNBase | nn.RNNCellBase)
    )


def _is_quantized(module: nn.Module) -> bool:
    return type(module).__module__.startswith("torch.ao.")


def _obstacle(module: nn.Module) -> Cause | None:
    """What keeps a module's calls from ever reaching us."""
    if isinstance(module, torch.jit.ScriptModule):
        return causes.SCRIPTED
    if _is_quantized(module) and not quantized.is_dynamic(module):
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


if __name__ == "__main__":
    launcher.main()
