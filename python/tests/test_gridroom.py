"""The installed package, held against the `gridroom` command that GRIDROOM names."""

import doctest
import json
import os
import pickle
import subprocess
import urllib.request
from pathlib import Path
from typing import Any

import numpy
import pandas
import pytest

import gridroom

ROOT = Path(__file__).parents[2]
COMMAND = os.environ.get("GRIDROOM", str(ROOT / "target/debug/gridroom"))
CHANNEL = ROOT / "examples/x3d2-channel.x3d"
PROFILE = ROOT / "profiles/h200-cufft-12.0.0.json"
PLAN = {"workload": "custom", "grid": [512, 512, 512], "array": [{"name": "u", "count": 3}]}


@pytest.fixture(autouse=True)
def _no_page(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    monkeypatch.delenv("GRIDROOM_PUBLIC_URL", raising=False)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))


def printed(line: str, *more: object) -> list[Any]:
    ran = subprocess.run([COMMAND, *line.split(), *map(str, more), "--json"], capture_output=True, check=False)
    return [json.loads(row) for row in ran.stdout.splitlines()]


def has_keys_of(answer: Any, kind: Any) -> bool:
    return bool(kind.__required_keys__ <= answer.keys() <= kind.__required_keys__ | kind.__optional_keys__)


@pytest.mark.parametrize("path", sorted((ROOT / "examples").glob("*.*")), ids=lambda path: path.name)
def test_an_estimate_is_the_commands(path: Path) -> None:
    answer = gridroom.estimate(path, card="h200", cuda=13.0, nccl=False)
    assert [answer] == printed("estimate --card h200 --cuda 13.0 --set nccl=false", path)
    assert has_keys_of(answer, gridroom.Estimate)


def test_a_plan_is_a_dict_a_text_a_path_or_a_link(tmp_path: Path) -> None:
    answer = gridroom.estimate(PLAN)
    assert next(line for line in answer["lines"] if line["id"] == "u")["requested"] == 3 << 30
    text = "workload = 'custom'\ngrid = '512^3'\n[[array]]\nname = 'u'\ncount = 3"
    path = tmp_path / "plan.toml"
    path.write_bytes(b"\xef\xbb\xbf# Gr\xf6\xdfe\r\n" + text.replace("\n", " \r\n").encode())
    for plan in (text, path, str(path), answer["link"], {**PLAN, "grid": numpy.array([512] * 3)}):
        assert gridroom.estimate(plan) == answer
    assert gridroom.estimate(PLAN, link=False)["link"] is None
    assert gridroom.estimate(PLAN, link="https://example.org/")["link"].startswith("https://example.org/#v1.")


def test_keywords_take_pythons_and_numpys_values() -> None:
    answer = gridroom.estimate(workload="x3d2", grid=numpy.full(3, 512), cluster="leonardo", nodes=numpy.int64(2))
    assert [answer] == printed("estimate --workload x3d2 --grid 512^3 --set cluster=leonardo --nodes 2")
    assert gridroom.estimate({**PLAN, "card": "h200"}, card=None) == gridroom.estimate(PLAN)
    assert [gridroom.estimate(CHANNEL, profile=PROFILE)] == printed("estimate", CHANNEL, "--profile", PROFILE)


def test_a_cluster_may_be_a_file(tmp_path: Path) -> None:
    path = tmp_path / "ours.toml"
    path.write_bytes(subprocess.check_output([COMMAND, "clusters", "leonardo", "--file"]))
    answer = gridroom.estimate(PLAN, cluster=path, nodes=2)
    assert (answer["gpus"], answer["basis"]["card"]) == (8, "a100-64gb")
    rows = gridroom.sweep(PLAN, cluster=[path, "leonardo"], nodes=2)
    assert [(row["plan"]["cluster"], row["high"]) for row in rows] == [
        (str(path), answer["high"]),
        ("leonardo", answer["high"]),
    ]


def test_fit_is_the_commands() -> None:
    answer = gridroom.fit(CHANNEL, card="a100-40gb", lock=[2])
    assert [answer] == printed("fit --card a100-40gb --lock 2", CHANNEL)
    assert has_keys_of(answer, gridroom.Fit)


def test_a_sweep_is_the_commands_and_makes_a_data_frame() -> None:
    grids, clusters = ["512^3", (1024, 1024, 512), "512"], ("leonardo", "alps")
    rows = gridroom.sweep(workload="x3d2", grid=grids, cluster=clusters, fit=True)
    assert rows == printed(
        "sweep --workload x3d2 --vary grid=512^3,1024x1024x512,512 --vary cluster=leonardo,alps --fit"
    )
    assert rows == gridroom.sweep(workload="x3d2", vary={"grid": grids, "cluster": iter(clusters)}, fit=True)
    assert all(has_keys_of(row, gridroom.Row) for row in rows)
    frame = pandas.DataFrame(rows)
    assert list(frame["error"].notna()) == [False] * 4 + [True] * 2
    assert frame["fewest_gpus"][0] < frame["fewest_gpus"][2]
    assert list(pandas.json_normalize(rows)["plan.cluster"]) == [*clusters] * 3


def test_a_list_that_is_one_value_is_not_varied() -> None:
    rows = gridroom.sweep(PLAN, grid=[64, 64, 32], accept=["bare_size", "fft_kind"], gpus=range(1, 3))
    assert [(row["plan"], row["grid"]) for row in rows] == [({"gpus": gpus}, [64, 64, 32]) for gpus in (1, 2)]


def test_a_work_area_is_the_commands() -> None:
    answer = gridroom.work_area([1023, 1023], "d2z", 4, cuda="12.8")
    assert [answer] == printed("fft 1023x1023 --type D2Z --batch 4 --cuda 12.8")
    assert has_keys_of(answer, gridroom.WorkArea)
    assert [gridroom.work_area(48, "R2C", precision="half")] == printed("fft 48 --type R2C --precision half")
    assert [gridroom.work_area("97^2", "C2C", profile=PROFILE)] == printed("fft 97^2 --type C2C --profile", PROFILE)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: gridroom.estimate(), "a plan or a workload"),
        (lambda: gridroom.estimate(PLAN, workload="x3d2"), "a plan or a workload"),
        (lambda: gridroom.estimate(4), "not int"),
        (lambda: gridroom.estimate("missing.toml"), "cannot read missing.toml"),
        (lambda: gridroom.estimate("/dev/zero"), "limit"),
        (lambda: gridroom.estimate({**PLAN, "margin": float("nan")}), "cannot be read"),
        (lambda: gridroom.estimate({**PLAN, "gpus": object()}), "cannot be read"),
        (lambda: gridroom.estimate(PLAN, gpu=2), "did you mean `gpus`"),
        (lambda: gridroom.estimate(PLAN, grid=(2048, 2048)), "fewer axes"),
        (lambda: gridroom.estimate(PLAN, profile=CHANNEL), "profile"),
        (lambda: gridroom.estimate(workload="x3d2"), "give the grid"),
        (lambda: gridroom.fit(PLAN, lock=[-1]), "cannot lock"),
        (lambda: gridroom.sweep(PLAN), "what to vary"),
        (lambda: gridroom.sweep(PLAN, {"card": "h200"}), "give a list"),
        (lambda: gridroom.sweep(PLAN, gpus=range(10**12)), "limit of 100000"),
        (lambda: gridroom.work_area(64, "D2D"), "transform type"),
        (lambda: gridroom.work_area(64, "D2Z", -1), "at least 1"),
        (lambda: gridroom.work_area(64, "D2Z", cudo="12.8"), "did you mean `cuda`"),
        (lambda: gridroom.work_area(64, "R2C", precision="double"), "half or bfloat16"),
    ],
)
def test_bad_input_is_named(call: Any, cause: str) -> None:
    with pytest.raises(gridroom.InputError, match=cause):
        call()


def test_an_error_says_where_and_crosses_processes() -> None:
    with pytest.raises(gridroom.InputError) as raised:
        gridroom.estimate("workload = 'x3d2'\ngrid = '64^3'\ngpus = 0")
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.key, error.line) == ("gpus", 3)


def test_a_short_link_is_followed(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    serve = [COMMAND, "serve", "--short-links", "--listen", "127.0.0.1:0", "--data", str(tmp_path / "hub")]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as hub:
        try:
            page, answer = hub.stdout.readline().split()[-1], gridroom.estimate(PLAN, link="-")
            body = json.dumps({"fragment": answer["link"].split("#")[1]}).encode()
            short = page + json.load(urllib.request.urlopen(page + "api/v1/links", body))["path"]
            assert gridroom.estimate(short, link="-") == answer
            with pytest.raises(gridroom.InputError, match="404"):
                gridroom.estimate(page + "s/0000")
        finally:
            hub.kill()


def test_the_manual_runs_as_it_is_shown(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(ROOT)
    for failed, tried in (doctest.testmod(gridroom), doctest.testfile("docs/python.md", module_relative=False)):
        assert (failed, tried > 0) == (0, True)
