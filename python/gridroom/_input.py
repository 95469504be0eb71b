"""Turns Python's values into the text and the files that the model reads."""

from __future__ import annotations

import itertools
import json
import os
from collections.abc import Iterable, Mapping
from typing import Any, Union

from . import _native
from ._native import InputError

Source = Union[str, "os.PathLike[str]", Mapping[str, Any], None]

_PATIENCE_SECONDS = 20
_USUAL_BYTES = 1 << 14


def plain(value: Any) -> Any:
    """`value` as a list if it holds several, and without NumPy's and pandas' own types."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, (str, bytes, Mapping)) or not isinstance(value, Iterable):
        return value
    items = [plain(item) for item in itertools.islice(value, _native.SWEEP_ROWS + 1)]
    if len(items) > _native.SWEEP_ROWS:
        raise InputError(f"a list is longer than the limit of {_native.SWEEP_ROWS}")
    return items


def text(value: Any) -> str:
    """A plain value as `--set` takes it."""
    if isinstance(value, list):
        return ", ".join(map(text, value))
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)


def changes(keys: Mapping[str, Any]) -> list[tuple[str, str]]:
    texts = {key: text(plain(value)) for key, value in keys.items()}
    for name, contents in cluster_files([texts.get("cluster", "")]).items():
        texts["cluster"] = _native.cluster(name, contents)
    return list(texts.items())


def cluster_files(names: Iterable[str]) -> dict[str, bytes]:
    """The contents of those clusters that are named by their files."""
    return {name: _read(name, _native.CLUSTER_BYTES) for name in names if "/" in name or name.endswith(".toml")}


def take_profile(keys: dict[str, Any]) -> bytes | None:
    """The contents of the file that `profile` names, which then leaves `keys`."""
    path = keys.pop("profile", None)
    return None if path is None else _read(os.fspath(path), _native.PROFILE_BYTES)


def open_plan(source: Source, keys: dict[str, Any], link: bool | str) -> _native.Plan:
    """Reads a plan. `workload` and `profile` leave `keys`, since they say what to read."""
    page = (os.environ.get("GRIDROOM_PUBLIC_URL") or _native.LOCAL_PAGE) if link is True else (link or None)
    profile, workload = take_profile(keys), keys.pop("workload", None)
    if (source is None) == (workload is None):
        raise InputError("give either a plan or a workload, like workload='x3d2', grid='1024^3'")
    if source is None:
        return _native.Plan(str(workload), None, profile, page)
    return _native.Plan(*_contents(source), profile, page)


def _contents(source: object) -> tuple[str, bytes]:
    if isinstance(source, Mapping):
        try:
            return "the plan", json.dumps(dict(source), allow_nan=False, default=_as_json).encode()
        except (TypeError, ValueError) as error:
            raise InputError(f"the plan cannot be read: {error}") from None
    if isinstance(source, str) and (short := _native.short_link(source)):
        return "the link", _follow(short).encode()
    if isinstance(source, str) and ("\n" in source or _native.is_link(source)):
        return "the plan", source.encode()
    if isinstance(source, (str, os.PathLike)):
        return os.fspath(source), _read(os.fspath(source), _native.RECORDING_BYTES)
    raise InputError(f"a plan is a path, a link or a dict, not {type(source).__name__}")


def _as_json(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise TypeError(f"it holds a value of type {type(value).__name__}")
    return value.tolist()


def _read(path: str, limit: int) -> bytes:
    """At most one byte past the limit, which the model then refuses."""
    try:
        with open(os.path.expanduser(path), "rb") as file:
            # Making room for the whole limit would take longer than an estimate.
            start = file.read(_USUAL_BYTES)
            return start if len(start) < _USUAL_BYTES else start + file.read(limit + 1 - len(start))
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {error}") from None


def _follow(short_link: str) -> str:
    """The long link that a hub keeps under `short_link`. No other address is asked."""
    # It takes longer to import than all the rest.
    from urllib import request

    opener = request.OpenerDirector()
    for handler in (request.ProxyHandler(), request.HTTPHandler(), request.HTTPSHandler()):
        opener.add_handler(handler)
    with opener.open(short_link, timeout=_PATIENCE_SECONDS) as response:
        _, mark, fragment = str(response.headers.get("Location", "")).partition("#")
        if not mark:
            raise InputError(f"{short_link} leads to no plan; its hub answered {response.status}")
    return short_link + mark + fragment
