"""The adapters, in the real tigramite and causal-learn."""

import pickle

import numpy as np
import pytest
from causallearn.search.ConstraintBased.CDNOD import cdnod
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


@pytest.mark.parametrize("search", ["run_pcmci", "run_pcmciplus"])
def test_pcmci_chooses_its_level(chain, search):
    pcmci = PCMCI(DataFrame(chain), TigramiteTest())
    result = getattr(pcmci, search)(tau_min=1, tau_max=2, pc_alpha=None)
    assert np.argwhere(result["p_matrix"] < 0.001).tolist() == [[0, 1, 1], [1, 2, 2]]


@pytest.mark.parametrize("k", [5, "auto"])
def test_the_true_parents_are_the_best_model(chain, k):
    test = TigramiteTest(k=k)
    test.set_dataframe(DataFrame(chain))
    true, false = [(0, -1)], [(2, -1), (1, -2)]
    best, *others = (
        test.get_model_selection_criterion(1, parents, 2)
        for parents in (true, [], false, true + false)
    )
    assert best < min(others)


@pytest.mark.parametrize(
    "setting", [{"recycle_residuals": True}, {"sig_blocklength": 20}, {"confidence": "analytic"}]
)
def test_settings_that_cannot_be_honoured_are_refused(setting):
    with pytest.raises(ValueError, match=f"^{next(iter(setting))} "):
        TigramiteTest(**setting)
    TigramiteTest(recycle_residuals=False, sig_blocklength=None, confidence=None)


def test_the_bootstrap_is_for_numbers(chain):
    test = TigramiteTest(confidence="bootstrap", conf_samples=30, conf_blocklength=1)
    test.set_dataframe(DataFrame(chain))
    low, high = test.get_confidence([(0, -1)], [(1, 0)], tau_max=1)
    assert low < test.get_measure([(0, -1)], [(1, 0)], tau_max=1) < high
    with pytest.raises(ValueError, match="not supported with discrete variables"):
        test.set_dataframe(DataFrame(chain.round(), data_type=np.ones(chain.shape, int)))


@pytest.fixture
def coded(rng):
    X = rng.normal(size=(200, 4))
    X[rng.choice(200, 20), 1] = X[rng.choice(200, 20), 3] = -999
    return X


@pytest.mark.parametrize(
    "search",
    [
        lambda X: pc(X, 0.01, register_causal_learn(), show_progress=False),
        lambda X: PCMCI(DataFrame(X), TigramiteTest()).run_pcmci(tau_max=1),
    ],
    ids=["causal-learn", "tigramite"],
)
def test_a_search_warns_its_caller_once(coded, search):
    with pytest.warns(
        ksgmi.DataWarning, match="-999 in column 1 of data; -999 in column 3"
    ) as seen:
        search(coded)
    assert [warning.filename for warning in seen] == [__file__]


def test_tigramite_warns_by_name_of_the_values_that_tests_see(coded):
    PCMCI(DataFrame(coded, missing_flag=-999), TigramiteTest())
    frame = DataFrame(coded, mask=coded == -999, var_names=list("abcd"))
    PCMCI(frame, TigramiteTest(mask_type="xyz"))
    with pytest.warns(ksgmi.DataWarning, match="-999 in column 'b' of data"):
        PCMCI(frame, TigramiteTest(mask_type="y"))
    parts = DataFrame({0: coded[:120], 1: coded[120:]}, analysis_mode="multiple")
    vectors = DataFrame(coded, vector_vars={0: [(0, 0), (1, 0)], 1: [(2, 0), (3, 0)]})
    for frame in parts, vectors:
        with pytest.warns(ksgmi.DataWarning, match="-999 in column 3 of data"):
            PCMCI(frame, TigramiteTest())


@pytest.mark.parametrize("method", ["run_test_raw", "get_dependence_measure_raw"])
def test_a_test_of_arrays_warns(coded, method):
    with pytest.warns(ksgmi.DataWarning, match="-999 in column 0 of y"):
        getattr(TigramiteTest(), method)(coded[:, :1], coded[:, 1:2])


def test_errors_name_the_columns_of_the_search(rng):
    X = rng.normal(size=(100, 4))
    X[:50, 3] = X[50:, 1] = np.nan
    with pytest.raises(ValueError, match=r"are the columns 1, 3 and \[0\]"):
        CIT(X, register_causal_learn())(3, 1, [0])
    X[:, 3] = np.nan
    with pytest.raises(ValueError, match=r"^column 3 of data is all missing"):
        pc(X, 0.01, register_causal_learn(), show_progress=False)

    X = np.c_[X[:, 0], np.arange(100)]
    frame = DataFrame(X, data_type=np.tile([0, 1], (100, 1)))
    with pytest.raises(
        ValueError, match=r"(?s)is an identifier.*pairs \[\(1, -1\)\], \[\(0, 0\)\]"
    ):
        PCMCI(frame, TigramiteTest()).run_pcmci(tau_max=1)


@pytest.mark.filterwarnings("ignore:codecs.open:DeprecationWarning")  # in causal-learn
@pytest.mark.parametrize(
    "change", [{"k": 9}, {"permutations": 99}, {"rng": 1}, {"categorical": [0]}, "data", "test"]
)
def test_a_cache_serves_only_the_same_test_of_the_same_data(rng, tmp_path, change):
    X, options = rng.normal(size=(1000, 2)).round(1), {"method": register_causal_learn(), "k": 3}
    path = str(tmp_path / "cache.json")
    first = CIT(X, **({} if change == "test" else options), cache_path=path)
    stale = first(0, 1)
    first.pvalue_cache = {k: -1 if v == stale else v for k, v in first.pvalue_cache.items()}
    first.SAVE_CACHE_CYCLE_SECONDS = -1
    first.save_to_local_cache()
    assert CIT(X, **({} if change == "test" else options), cache_path=path)(0, 1) == -1

    if change == "data":
        X[100:900, 1] += X[100:900, 0]
    elif change != "test":
        options |= change
    assert CIT(X, **options, cache_path=path)(0, 1) == CIT(X, **options)(0, 1)


def test_searches_that_would_end_with_a_linear_test_are_refused(rng):
    X, name = rng.normal(size=(100, 3)), register_causal_learn()
    with pytest.raises(ValueError, match="Fisher's z"):
        pc(X, 0.01, name, mvpc=True)
    with pytest.raises(ValueError, match="Fisher's z"):
        cdnod(X, np.arange(100)[:, None] // 50, 0.01, name, mvcdnod=True)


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
