import os
import sys
from importlib import import_module

import numpy as np
import pytest

from ksgmi._base import backend


@pytest.fixture(params=backend.AVAILABLE_VARIANTS)
def variant(request, monkeypatch):
    """Run a test on each compiled kernel that this CPU can run."""
    chosen, default = import_module(f"ksgmi._core_{request.param}"), backend.core
    for name, module in list(sys.modules.items()):
        if name.startswith("ksgmi.") and getattr(module, "core", None) is default:
            monkeypatch.setattr(module, "core", chosen)
    return request.param


@pytest.fixture
def rng():
    return np.random.default_rng(int(os.environ.get("KSGMI_TEST_SEED", 0)))
