"""The kernel's parts share one namespace, so only this test holds them to their layers."""

import re
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "ksgmi"
LAYERS = ["base", "column", "search", "estimate"]
CORE = (PACKAGE / "_core.pyx").read_text(encoding="utf-8")
INCLUDED = re.findall(r'^include "_kernel/(\w+)/(\w+)\.pxi"', CORE, re.MULTILINE)
SOURCES = {
    part: (PACKAGE / "_kernel" / layer / f"{part}.pxi").read_text(encoding="utf-8")
    for layer, part in INCLUDED
}
FUNCTION = re.compile(r'^cdef (inline )?[^\n(=]*?(\w+)\([^:]*:\n(?:    """(.*?)""")?', re.M | re.S)


def code_of(source):
    return re.sub(r'""".*?"""|"[^"\n]*"|#[^\n]*', "", source, flags=re.DOTALL)


def defined_in(source):
    """The names of a part's functions, types, constants and C declarations."""
    names = set()
    for statement in re.findall(r"^c(?:type)?def .*(?:\n(?: .*)?$)*", code_of(source), re.M):
        head, *body = re.sub(r"\[.*?\]|\(\*(\w+)\)", r"\1", statement).splitlines()
        lists_names = head.startswith(("cdef enum", "cdef extern"))
        for line in [head, *body] if lists_names else [head]:
            names.update(re.findall(r"\w+", re.split(r"[(=:]", line)[0])[-1:])
    return names - {"enum", "from", "nogil", "pass"}


def used_in(source):
    return set(re.findall(r"(?<![.\w])[A-Za-z_]\w*", code_of(source)))


DEFINED = {part: defined_in(source) for part, source in SOURCES.items()} | {
    "_core": defined_in(CORE)
}
USED = {part: used_in(source) for part, source in SOURCES.items()}


def parts_used_by(part):
    return [other for other in DEFINED if other != part and DEFINED[other] & USED[part]]


def test_every_part_is_included_in_the_order_of_the_layers():
    on_disk = {(path.parent.name, path.stem) for path in PACKAGE.glob("_kernel/*/*.pxi")}
    assert on_disk == set(INCLUDED)
    layers = [layer for layer, _ in INCLUDED]
    assert layers == sorted(layers, key=LAYERS.index)


@pytest.mark.parametrize("part", SOURCES)
def test_a_part_uses_only_parts_before_it(part):
    earlier = list(SOURCES)[: list(SOURCES).index(part)]
    later = [other for other in parts_used_by(part) if other not in earlier]
    assert {other: DEFINED[other] & USED[part] for other in later} == {}


@pytest.mark.parametrize("part", SOURCES)
def test_a_part_says_what_it_uses(part):
    declared = re.search(r"^# Uses: ([^.]*)\.$", SOURCES[part], re.MULTILINE)[1]
    assert re.findall(r"\w+", declared) == (parts_used_by(part) or ["nothing"])


@pytest.mark.parametrize("part", SOURCES)
def test_functions_that_other_parts_call_are_documented(part):
    """All but inline helpers must state their cost, as O(...)."""
    elsewhere = used_in(CORE).union(*(USED[other] for other in SOURCES if other != part))
    assert [
        name
        for is_inline, name, docstring in FUNCTION.findall(SOURCES[part])
        if name in elsewhere and not (docstring if is_inline else "O(" in docstring)
    ] == []
