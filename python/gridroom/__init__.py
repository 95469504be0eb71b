"""Will my simulation fit on these GPUs, and if not, what do I change?

    >>> import gridroom
    >>> gridroom.estimate(workload="x3d2", grid="512^3", cluster="leonardo", nodes=2)["verdict"]
    'fits'

A plan is the path of a code's input file or of a plan file, that file's text, a link, or a dict of a plan's keys.
Keywords change its keys, and None unsets one. `workload` names a code in place of a plan, `nodes` fills so many nodes,
and `profile` is the path of a calibration. Answers are the commands' JSON, with sizes in bytes.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import Any, cast

from . import _input, _native
from ._input import Source
from ._native import InputError
from .results import Estimate, Fit, Row, WorkArea

__all__ = ["Estimate", "Fit", "InputError", "Row", "WorkArea", "estimate", "fit", "sweep", "work_area"]
__version__: str = _native.VERSION


def estimate(plan: Source = None, *, link: bool | str = True, **keys: Any) -> Estimate:
    """Says whether a run fits, and what takes the memory.

    `link` is the address of the page that the answer's link points at, or False for no link.
    """
    opened = _input.open_plan(plan, keys, link)
    return cast(Estimate, json.loads(opened.estimate(_input.changes(keys))))


def fit(plan: Source = None, *, lock: Iterable[int] = (), link: bool | str = True, **keys: Any) -> Fit:
    """Finds the fewest GPUs, the largest grid and what to change.

    The axes in `lock`, counted from 1, keep their lengths in the largest grid.
    """
    opened = _input.open_plan(plan, keys, link)
    return cast(Fit, json.loads(opened.fit(_input.changes(keys), list(lock))))


def sweep(
    plan: Source = None, vary: Mapping[str, Iterable[Any]] | None = None, *, fit: bool = False, **keys: Any
) -> list[Row]:
    """Gives a row for each combination of values, the first key slowest. With `fit`, each has its fewest GPUs.

    `vary` maps keys to their values. A keyword with a list of values is varied too, but `grid=[512, 512, 256]` is one
    grid. A combination that is bad input is a row with `error`.
    """
    opened = _input.open_plan(plan, keys, link=False)
    axes = [(key, _input.plain(values)) for key, values in (vary or {}).items()]
    fixed = {key: _input.plain(value) for key, value in keys.items()}
    axes += [(key, fixed.pop(key)) for key in keys if _is_several(fixed[key], opened.lists(key))]
    for key, values in axes:
        if not isinstance(values, list):
            raise InputError(f"{key}: give a list of the values to try")
    texts = [(key, [_input.text(value) for value in values]) for key, values in axes]
    files = _input.cluster_files(dict(texts).get("cluster", []))
    return [json.loads(row) for row in opened.sweep(_input.changes(fixed), texts, files, fit)]


def work_area(n: int | str | Iterable[int], type: str, batch: int = 1, **keys: Any) -> WorkArea:
    """Gives the work area of one cuFFT plan, whose lengths `n` have the slowest axis first.

    `type` is R2C, C2R, C2C, D2Z, Z2D or Z2Z. The keys are `card`, `profile`, `cuda`, `cufft`, and `precision` for
    "half" or "bfloat16".
    """
    profile, lengths = _input.take_profile(keys), _input.text(_input.plain(n))
    return cast(WorkArea, json.loads(_native.work_area(lengths, str(type), str(batch), _input.changes(keys), profile)))


def _is_several(value: Any, lists: str | None) -> bool:
    """Whether `value` is several values of a key, and not one that itself `lists` numbers or words."""
    if not isinstance(value, list):
        return False
    item = {"numbers": int, "words": str}.get(lists or "")
    return item is None or not all(isinstance(each, item) for each in value)
