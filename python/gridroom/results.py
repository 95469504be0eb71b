"""The types of the answers. Sizes are in bytes, and docs/formats.md gives each key's meaning."""

from __future__ import annotations

from typing import Any, Literal, TypedDict

Verdict = Literal["fits", "borderline", "does-not-fit", "unsupported"]
Evidence = Literal["exact", "measured", "predicted", "bounded"]


class Line(TypedDict):
    """One term of an estimate."""

    id: str
    label: str
    formula: str
    requested: int
    bytes: int
    low: int
    high: int
    evidence: Evidence


class _Estimate(TypedDict):
    version: int
    verdict: Verdict
    gpus: int
    nodes: int | None
    grid: list[int]
    bytes: int
    low: int
    high: int
    capacity: int
    capacity_high: int
    budget: int
    evidence: Evidence
    layout: dict[str, list[int]]
    lines: list[Line]
    widest: list[str]
    risks: list[dict[str, str]]
    accepted: list[dict[str, str]]
    assumptions: list[dict[str, Any]]
    warnings: list[str]
    notes: list[str]
    basis: dict[str, str]
    link: str | None


class Estimate(_Estimate, total=False):
    """What `gridroom estimate --json` prints."""

    reason: str
    narrow: str
    nvshmem_heap: dict[str, int | None]
    pool: dict[str, Any]
    host: dict[str, Any]
    senders_figures: bool


class Fit(TypedDict):
    """What `gridroom fit --json` prints."""

    version: int
    current: dict[str, Any]
    fewest_gpus: int | None
    fewest: dict[str, Any] | None
    fewest_risky: dict[str, Any] | None
    likely: dict[str, Any] | None
    settle: str | None
    obstacle: str | None
    ways_out: list[dict[str, Any]]
    refused: list[dict[str, Any]]
    largest_grid: list[int] | None
    largest: dict[str, Any] | None
    largest_risky: dict[str, Any] | None
    grid_limit: str | None
    advice: list[dict[str, Any]]
    alternatives: list[dict[str, Any]]
    steps: list[str]


class _Row(TypedDict):
    version: int
    plan: dict[str, Any]


class Row(_Row, total=False):
    """One line of `gridroom sweep --json`. One that is bad input has only `error` of these."""

    error: str
    verdict: Verdict
    bytes: int
    low: int
    high: int
    capacity: int
    gpus: int
    nodes: int | None
    grid: list[int]
    card: str
    reason: str | None
    conditions: list[str]
    risks: list[dict[str, str]]
    warnings: list[str]
    fewest_gpus: int | None
    fewest_nodes: int | None
    fewest: dict[str, Any] | None
    fewest_risky: dict[str, Any] | None
    obstacle: str | None


class _WorkArea(TypedDict):
    version: int
    n: list[int]
    batch: int
    type: str
    work: int
    low: int
    high: int
    evidence: Evidence
    refused: bool


class WorkArea(_WorkArea, total=False):
    """What `gridroom fft --json` prints."""

    precision: str
    reason: str
    may_be_refused: bool
