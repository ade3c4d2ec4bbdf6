"""The stored form of our objects: a dictionary of plain values, with a format version.

A pickle names its class by the public path, and holds plain weights and no ISA, so it loads on any
CPU. Every version that was ever written must keep loading; tests/python/fixtures has one of each.
"""

from typing import Any

VERSION = 2  # It added fields that have defaults, so version 1 needs no migration.
# Later ones are only for what that cannot hold.
WITH_PROGRAMS = WITH_METADATA = 3
WITH_INT16 = WITH_QUANTIZED_MODULES = NEWEST_VERSION = 4


def version_for(*precisions: object) -> int:
    return WITH_INT16 if "int16" in precisions else VERSION


def pack(least_version: int = VERSION, /, **fields: object) -> dict[str, Any]:
    precisions = (value for name, value in fields.items() if name.endswith("precision"))
    return {"version": max(least_version, version_for(*precisions)), **fields}


def check_version(version: object) -> None:
    if version not in range(1, NEWEST_VERSION + 1):
        raise ValueError(
            f"this pickle has format version {version}, and this raggedrnn reads up to "
            f"{NEWEST_VERSION}: upgrade it"
        )


def unpack(state: dict[str, Any]) -> dict[str, Any]:
    fields = dict(state)
    check_version(fields.pop("version", None))
    return fields
