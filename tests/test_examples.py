"""The examples run, and show what they claim."""

import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest

import ksgmi

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run(monkeypatch):
    """Run an example, drawing its figure in place of showing it, and return its variables."""
    plt.switch_backend("agg")
    monkeypatch.setattr(plt, "show", lambda: plt.gcf().canvas.draw())
    yield lambda name: runpy.run_path(str(EXAMPLES / name))
    plt.close("all")


def test_a_few_selected_features_classify_well(run):
    result = run("select_and_validate.py")
    assert 2 <= len(result["selection"]) <= 8
    assert result["search"].score(result["X_test"], result["y_test"]) > 0.92


def test_only_independent_data_scores_near_zero(run, capsys):
    run("shapes_of_dependence.py")
    *dependent, independent = (
        float(line.split()[-2]) for line in capsys.readouterr().out.splitlines()
    )
    assert min(dependent) > 0.4
    assert abs(independent) < 0.05


def test_noise_dimensions_fade_only_an_integer_k_which_trades_spread_for_bias(run):
    result = run("dimensions_and_k.py")
    assert result["means"][3][0] == pytest.approx(result["TRUTH"], abs=0.05)
    assert (np.diff(result["means"][3]) < 0).all()
    assert result["means"]["auto"] == pytest.approx(result["TRUTH"], abs=0.05)
    assert result["spread"][-1] < result["spread"][0]
    assert result["bias"][-1] < -0.05


def test_normalised_counts_show_the_modules(run):
    with pytest.warns(ksgmi.DataWarning, match="taken as given"):
        result = run("gene_network.py")
    assert result["plain"] > 0.3
    pairs, module = result["pairs"], result["module"]
    is_true = (module[pairs.first] == module[pairs.second]) & (module[pairs.first] < 3)
    assert is_true.sum() == 18 >= len(pairs) - 2


def test_the_directed_links_are_the_simulated_ones(run):
    result = run("directed_links.py")
    network = result["network"]
    assert set(zip(network.source, network.target, network.lag, strict=True)) == set(
        result["LINKS"]
    )
