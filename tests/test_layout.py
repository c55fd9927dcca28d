"""The rules of the source tree that import-linter's wildcards cannot express."""

import grimp

IMPURE = ("bot.history", "bot.github", "bot.store", "time", "os", "pathlib")


def test_only_load_modules_of_a_feature_reach_the_network_the_disk_or_the_clock():
    graph = grimp.build_graph("bot", include_external_packages=True, cache_dir=None)
    modules = graph.find_descendants("bot.features")
    impure = {
        module
        for module in modules
        for imported in graph.find_upstream_modules(module)
        if any(f"{imported}.".startswith(f"{package}.") for package in IMPURE)
    }

    assert "bot.features.runs.load_baseline" in impure
    assert {module for module in impure if ".load_" not in module} == set()
