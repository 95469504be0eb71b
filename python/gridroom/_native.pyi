from typing import Literal, final

VERSION: str
LOCAL_PAGE: str
RECORDING_BYTES: int
PROFILE_BYTES: int
CLUSTER_BYTES: int
SWEEP_ROWS: int

class InputError(ValueError):
    key: str | None
    line: int | None

@final
class Plan:
    def __new__(cls, name: str, contents: bytes | None, profile: bytes | None, page: str | None) -> Plan: ...
    def lists(self, key: str) -> Literal["numbers", "words"] | None: ...
    def estimate(self, changes: list[tuple[str, str]]) -> str: ...
    def fit(self, changes: list[tuple[str, str]], locked: list[int]) -> str: ...
    def sweep(
        self,
        changes: list[tuple[str, str]],
        vary: list[tuple[str, list[str]]],
        cluster_files: dict[str, bytes],
        fit: bool,
    ) -> list[str]: ...

def work_area(lengths: str, kind: str, batch: str, keys: list[tuple[str, str]], profile: bytes | None) -> str: ...
def cluster(name: str, contents: bytes) -> str: ...
def is_link(text: str) -> bool: ...
def short_link(text: str) -> str | None: ...
