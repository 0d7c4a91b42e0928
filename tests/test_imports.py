"""import-linter holds the packages in their layers. This holds the modules inside them."""

import grimp
import networkx


def test_no_modules_import_each_other_in_a_circle():
    """An import inside a function counts. One for mypy alone does not, since a protocol names its callers' types."""
    imports = grimp.build_graph("flex", exclude_type_checking_imports=True, cache_dir=None)
    graph = networkx.DiGraph({module: imports.find_modules_directly_imported_by(module) for module in imports.modules})
    # It hands the table of kinds to the engine.
    graph.remove_node("flex")

    assert len(graph) > 100
    assert [sorted(group) for group in networkx.strongly_connected_components(graph) if len(group) > 1] == []
