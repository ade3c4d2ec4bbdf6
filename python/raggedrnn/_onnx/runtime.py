"""Opens models in ONNX Runtime, with our plug-in."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from raggedrnn import _extras

with _extras.needs("onnx"):
    import onnxruntime as onnxruntime

_PROVIDER = "raggedrnn"
_PROVIDER_MARK = "raggedrnn.has_provider"
_DATA_FOLDER = "session.model_external_initializers_file_folder_path"
_changing_options = threading.RLock()


def version() -> tuple[int, ...]:
    return tuple(map(int, onnxruntime.__version__.split(".")[:2]))


def add_provider(options: Any, precision: str, plugin: Path) -> None:
    def devices() -> list[Any]:
        return [device for device in onnxruntime.get_ep_devices() if device.ep_name == _PROVIDER]

    with _changing_options:
        if _entry(options, _PROVIDER_MARK):  # The runtime refuses a provider that is there twice.
            options.add_session_config_entry(f"ep.{_PROVIDER}.precision", precision)
            return
        if not devices():
            onnxruntime.register_execution_provider_library(_PROVIDER, str(plugin))
        options.add_provider_for_devices(devices(), {"precision": precision})
        options.add_session_config_entry(_PROVIDER_MARK, "1")


def open_session(model: bytes, folder: Path | None, options: Any, providers: Any) -> Any:
    """`folder` holds the model's external data, and stays in the options no longer than it must."""
    if folder is None:
        return onnxruntime.InferenceSession(model, options, providers=providers)
    with _reading_from(folder, options):
        session = onnxruntime.InferenceSession(model, options, providers=providers)
    reference = weakref.ref(session)

    def set_providers(*args: Any, **kwargs: Any) -> None:  # It opens the model again.
        with _reading_from(folder, options):
            onnxruntime.InferenceSession.set_providers(reference(), *args, **kwargs)

    session.set_providers = set_providers
    return session


@contextmanager
def _reading_from(folder: Path, options: Any) -> Iterator[None]:
    """Options can neither be copied nor lose an entry, but an empty one counts as none."""
    with _changing_options:
        before = _entry(options, _DATA_FOLDER)
        options.add_session_config_entry(_DATA_FOLDER, str(folder))
        try:
            yield
        finally:
            options.add_session_config_entry(_DATA_FOLDER, before)


def _entry(options: Any, key: str) -> str:
    try:
        return str(options.get_session_config_entry(key))
    except RuntimeError:
        return ""
