"""No module imports itself through others, also not inside a function."""

from graphlib import TopologicalSorter

import grimp


def test_the_modules_can_be_put_in_an_order_of_imports():
    graph = grimp.build_graph("gxbench", "stages", exclude_type_checking_imports=True, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports) > 300
