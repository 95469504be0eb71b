"""Turns CuPy's pool off once it is imported, since no variable does. Python runs this file as it starts."""

import importlib
import os
import sys
from typing import Any


class PoolSwitch:
    """Finds CuPy as the other finders would, and adds a step to its loading."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != "cupy":
            return None
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec: Any = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec is None or spec.loader is None:
            return spec
        load = spec.loader.exec_module

        def load_without_pool(module: Any) -> None:
            load(module)
            if module.__name__ == "cupy":
                module.cuda.set_allocator(None)
                os.environ["GRIDROOM_RECORD_CUPY_POOL"] = "off"

        spec.loader.exec_module = load_without_pool
        return spec


def give_way() -> None:
    """Runs the site's own file of this name, which this one hides."""
    sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
    own = sys.modules.pop(__name__)
    try:
        importlib.import_module(__name__)
    except ImportError:
        sys.modules[__name__] = own


os.environ.pop("GRIDROOM_RECORD_CUPY_POOL", None)
sys.meta_path.insert(0, PoolSwitch())
give_way()
