"""Fitted models as JSON files."""

import hashlib
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

Stored = TypeVar("Stored")


def to_json(model: object) -> bytes:
    return msgspec.json.encode(model, enc_hook=lambda array: array.tolist())


def from_json(text: bytes, shape: type[Stored]) -> Stored:
    return msgspec.json.decode(text, type=shape, dec_hook=_array)


def save(model: object, path: Path) -> None:
    path.write_bytes(to_json(model) + b"\n")


def load(path: Path, shape: type[Stored]) -> Stored:
    return from_json(path.read_bytes(), shape)


def fingerprint(*parts: object) -> str:
    """Changes with the weights or the settings, so that everyone is assessed again."""
    return hashlib.sha256(to_json(parts)).hexdigest()[:8]


def _array(_: type, values: Any) -> Any:
    return np.array(values, dtype=float)
