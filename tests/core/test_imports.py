from graphlib import TopologicalSorter
from pathlib import Path

import grimp

ROOT = Path(__file__).parents[2]


def test_no_module_imports_itself_through_others():
    """Imports inside functions and under TYPE_CHECKING count too."""
    packages = ["sayso", *(path.parent.name for path in ROOT.glob("*/sayso_*/__init__.py"))]
    graph = grimp.build_graph(*packages, cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    order = list(TopologicalSorter(imports).static_order())  # A CycleError names the circle.
    assert order.index("sayso_core.state.lifecycle") < order.index("sayso.app")
