"""The stored form of our objects: a dictionary of plain values, with a format version.

A pickle names its class by the public path, and holds plain weights and no ISA, so it loads on any
CPU. Every version that was ever written must keep loading; tests/python/fixtures has one of each.
"""

from typing import Any

VERSION = 2  # It added fields that have defaults, so version 1 needs no migration.
NEWEST_VERSION = 3  # Only for what version 2 cannot hold: programs, and metadata.


def pack(**fields: object) -> dict[str, Any]:
    return {"version": VERSION, **fields}


def pack_newest(**fields: object) -> dict[str, Any]:
    return {"version": NEWEST_VERSION, **fields}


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
