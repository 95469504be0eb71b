"""Times each call of the installed package: `make bench-python`."""

import statistics
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import gridroom


def show(name: str, call: Callable[[], object]) -> None:
    print(f"{name:40}{statistics.median(timeit.repeat(call, number=1, repeat=300)) * 1e3:8.3f}")


print("Median milliseconds. The goal for estimate and work_area is 1.")
for path in sorted((Path(__file__).parents[1] / "examples").glob("*.*")):
    show(f"estimate {path.name}", partial(gridroom.estimate, path))
show("estimate with no file", partial(gridroom.estimate, workload="x3d2", grid="1024^3", cluster="leonardo", nodes=4))
show("estimate a dict", partial(gridroom.estimate, {"workload": "cans", "grid": [512, 512, 512], "gpus": 4}))
show("work_area", partial(gridroom.work_area, [1000, 1000, 513], "D2Z"))
show("fit", partial(gridroom.fit, workload="x3d2", grid="1024^3", cluster="leonardo"))
