"""Packages import in one direction only."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "ksgmi"
LAYERS = [
    "_base",
    "_input",
    "_data",
    "_models",
    "_estimators",
    "_runner",
    "_measures",
    "_inference",
    "_selection",
    "_series",
    "_adapters",
    "_drawing",
]
KERNEL = {"_core", "_platform"}


def imported_by(layer):
    """The parts of ksgmi that a package names in any import, for types or in a function too."""
    found = set()
    for path in (PACKAGE / layer).rglob("*.py"):
        package = ".".join(path.relative_to(PACKAGE.parent).parts[:-1])
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                found |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), package)
                found |= {f"{module}.{alias.name}" for alias in node.names}
    return {name.split(".")[1] for name in found if name.startswith("ksgmi.")} - KERNEL - {layer}


def test_every_package_has_its_place():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_package_imports_only_those_before_it(layer):
    assert imported_by(layer) <= set(LAYERS[: LAYERS.index(layer)])


def test_the_runner_knows_no_estimator():
    assert imported_by("_runner") == {"_base", "_data"}
