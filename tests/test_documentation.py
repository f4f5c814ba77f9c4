"""The examples in the docstrings and the manual run, and the signatures tell the truth."""

import doctest
import inspect
import re
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest

import ksgmi
import ksgmi.causal
import ksgmi.plot
import ksgmi.sklearn

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PUBLIC = {
    f"{module.__name__}.{name}": member
    for module in (ksgmi, ksgmi.causal, ksgmi.plot, ksgmi.sklearn)
    for name in module.__all__
    if inspect.isfunction(member := getattr(module, name))
    or name in ("MutualInfoSelector", "TigramiteTest")
}


@pytest.fixture(autouse=True)
def scratch_space(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    yield
    plt.close("all")


def assert_examples_hold(text, name, variables):
    examples = doctest.DocTestParser().get_doctest(text, variables, name, None, 0)
    outcome = doctest.DocTestRunner().run(examples)
    assert outcome.attempted
    assert not outcome.failed


@pytest.mark.parametrize("name", PUBLIC)
def test_every_public_function_has_an_example_that_holds(name):
    assert_examples_hold(PUBLIC[name].__doc__, name, {})


@pytest.mark.filterwarnings("ignore::ksgmi.DataWarning")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_code_in_the_manual_runs(page):
    variables = {}
    for block in re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S):
        if block.startswith(">>>"):
            assert_examples_hold(block, page.name, variables)
        else:
            exec(compile(block, page.name, "exec"), variables)


@pytest.mark.parametrize("name", [name for name in PUBLIC if name.count(".") == 1])
def test_signatures_show_and_docstrings_describe_every_option(name):
    function = PUBLIC[name]
    signature = inspect.signature(function)
    assert signature.return_annotation not in ("Any", signature.empty)
    for parameter in signature.parameters.values():
        assert parameter.kind is not parameter.VAR_KEYWORD
        if parameter.name in ksgmi.BatchOptions.__annotations__:
            assert re.search(rf"^ *{parameter.name} : ", function.__doc__, re.M)


@pytest.mark.parametrize(
    "function",
    [
        ksgmi.mutual_info,
        ksgmi.mutual_info_scores,
        ksgmi.independence_test,
        ksgmi.confidence_interval,
        ksgmi.rank_features,
        ksgmi.select_features,
        ksgmi.transfer_entropy,
    ],
)
def test_passing_the_defaults_equals_leaving_them_out(function, rng):
    x, y = np.sin(rng.normal(scale=0.2, size=(2, 300)).cumsum(axis=1))
    arguments = inspect.signature(function).bind(x, x + y)
    arguments.apply_defaults()
    assert repr(function(**arguments.arguments)) == repr(function(x, x + y))
