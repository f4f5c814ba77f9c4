"""The adapters, in the real tigramite and causal-learn."""

import pickle

import numpy as np
import pytest
from causallearn.search.ConstraintBased.FCI import fci
from causallearn.search.ConstraintBased.PC import pc
from causallearn.utils.cit import CIT
from isolation import run_python
from tigramite.data_processing import DataFrame
from tigramite.pcmci import PCMCI

import ksgmi
from ksgmi.causal import TigramiteTest, register_causal_learn


@pytest.fixture
def chain(rng):
    """0 drives 1 at lag 1, which drives 2 at lag 2, and neither link is a correlation."""
    X = rng.normal(size=(400, 3))
    X[1:, 1] += 2 * np.cos(2 * X[:-1, 0])
    X[2:, 2] += abs(X[:-2, 1]) * 1.5
    return X


@pytest.mark.parametrize("search", ["run_pcmci", "run_pcmciplus"])
def test_pcmci_finds_the_direct_links(chain, search):
    pcmci = PCMCI(DataFrame(chain), TigramiteTest())
    level = {"alpha_level": 0.001} if search == "run_pcmci" else {}
    result = getattr(pcmci, search)(tau_min=1, tau_max=3, pc_alpha=0.01, **level)
    assert np.argwhere(result["graph"] == "-->").tolist() == [[0, 1, 1], [1, 2, 2]]
    assert result["val_matrix"][0, 1, 1] > 0.2


def test_a_used_test_can_be_sent_to_workers(rng):
    x, y = rng.normal(size=(2, 100, 1))
    test = TigramiteTest()
    value = test.get_dependence_measure_raw(x, y)
    assert pickle.loads(pickle.dumps(test)).run_test_raw(x, y)[0] == value


def test_tigramite_passes_on_labels_vectors_and_thresholds(rng):
    x, z = rng.integers(30, size=(300, 1)), rng.normal(size=(300, 2))
    y = rng.normal(size=30)[x] + z
    test = TigramiteTest(k=4, significance="fixed_thres")
    value, _, dependent = test.run_test_raw(x, y, z, x_type=np.ones_like(x), alpha_or_thres=0.1)
    assert value == ksgmi.mutual_info(ksgmi.categorical(x), y, given=z, k=4)
    assert dependent


def test_pc_and_fci_find_a_nonlinear_collider(rng):
    a, b, noise, other = rng.normal(size=(4, 400))
    collider = a**2 + 2 * np.cos(2 * b) + noise / 2
    data = np.column_stack([a, b, collider, collider + other])
    name, options = register_causal_learn(), {"show_progress": False}
    edges = pc(data, 0.01, name, **options).G.get_graph_edges()
    assert sorted(map(str, edges)) == ["X1 --> X3", "X2 --> X3", "X3 --> X4"]
    assert len(fci(data, name, 0.01, **options)[1]) == 3


def test_causal_learn_passes_on_labels_gaps_and_options(rng):
    shop, z, noise = rng.integers(100, size=500), *rng.normal(size=(2, 500))
    data = np.column_stack([shop, rng.normal(size=100)[shop] + noise, z, z + noise[::-1] / 2])
    data[::7, 1] = np.nan
    test = CIT(data, register_causal_learn("other"), categorical=[0])
    assert test(0, 1) < 1e-6 < 0.01 < test(0, 2, (3,))
    assert CIT(data, "other", k=5, permutations=149)(2, 3) == 1 / 150


@pytest.mark.parametrize(
    "nothing", [[], {}, np.empty((50, 0)), ksgmi.categorical(np.empty((50, 0)))]
)
def test_an_empty_condition_is_none(nothing, rng):
    x, y = rng.normal(size=(2, 50))
    assert ksgmi.mutual_info(x, y, given=nothing) == ksgmi.mutual_info(x, y)


def test_a_missing_library_is_named_only_when_it_is_needed():
    hide = "import sys; sys.modules['tigramite'] = None; import ksgmi.causal; print('imported')"
    _, output = run_python(f"{hide}; ksgmi.causal.TigramiteTest")
    assert "imported" in output
    assert "pip install tigramite" in output
