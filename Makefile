# Each target sets up its own virtual environment under .venv/. Needs Python 3.15+ and a C compiler.

PYTHON ?= python3
VENV := .venv
PIP = $(@D)/bin/python -m pip --quiet --disable-pip-version-check

PACKAGE_FILES := $(shell find ksgmi -type f -not -path '*/__pycache__/*')
CYTHON_FILES := $(filter %.pyx %.pxd %.pxi,$(PACKAGE_FILES))
BUILD_FILES := pyproject.toml $(wildcard meson.build meson.options meson_options.txt)

# Keeps the checkout off sys.path, in subprocesses too: its uncompiled ksgmi/ would shadow the
# installed package.
INSTALLED := PYTHONSAFEPATH=1

.PHONY: help demo test sanitize bench lint docs wheel dev clean
.SECONDARY:

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-12s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

demo: $(VENV)/demo/installed ## Rank a real table's features and score all its pairs
	$(INSTALLED) $(<D)/bin/python examples/demo.py

test: $(VENV)/test/installed ## Run the tests; ARGS goes to pytest
	$(INSTALLED) $(<D)/bin/pytest $(ARGS)

# Python is not built with the sanitizer, so its runtime is preloaded, and libstdc++ for it to hook.
SANITIZED = $(INSTALLED) \
	LD_PRELOAD="$(shell gcc -print-file-name=libasan.so) libstdc++.so.6" \
	ASAN_OPTIONS=abort_on_error=1:allocator_may_return_null=1:detect_leaks=0 \
	UBSAN_OPTIONS=abort_on_error=1:halt_on_error=1:print_stacktrace=1
VARIANTS = $$($(SANITIZED) $(<D)/bin/python -c "import ksgmi._base.backend as b; print(*b.AVAILABLE_VARIANTS)")

sanitize: $(VENV)/sanitize/installed ## Run the tests under AddressSanitizer and UBSan; needs gcc
	set -e; variants="$(VARIANTS)"; for variant in $$variants; do \
	    KSGMI_VARIANT=$$variant $(SANITIZED) $(<D)/bin/pytest --capture=sys \
	        -m "not uninstrumented" -k "$$variant or not (baseline or avx)" $(ARGS); \
	done

bench: $(VENV)/bench/installed $(VENV)/numba/ready ## Time ksgmi against its peers; try ARGS=--help
	$(INSTALLED) $(<D)/bin/python bench $(ARGS)

lint: $(VENV)/lint/ready ## Check style and types; compiles nothing
	$(<D)/bin/ruff check .
	$(<D)/bin/ruff format --check .
	. $(<D)/bin/activate && cython-lint $(CYTHON_FILES)
	$(<D)/bin/mypy --strict

docs: $(VENV)/docs/installed ## Build the manual as a site, in build/site
	rm -rf build/pages && mkdir -p build/pages/tests
	cp -R README.md CHANGELOG.md CONTRIBUTING.md LICENSE docs examples build/pages
	cp -R tests/consumer build/pages/tests
	. $(<D)/bin/activate && $(INSTALLED) zensical build --clean --strict
	@echo "Browse it with: $(PYTHON) -m http.server --bind localhost --directory build/site"

wheel: $(VENV)/wheel/built ## Make a manylinux wheel in dist/, and try it without a compiler
	$(<D)/bin/pip --quiet install auditwheel patchelf
	rm -f dist/*.whl
	. $(<D)/bin/activate && auditwheel repair --strip --wheel-dir dist $(<D)/*.whl
	$(PYTHON) -m venv --clear $(VENV)/user
	set -e; PATH="$(abspath $(VENV)/user/bin)"; pip --quiet install dist/*.whl; python -I -c "$$RUN_README"

dev: $(VENV)/dev/installed ## Make an editable install, which recompiles on import
	@echo "Activate it with: . $(<D)/bin/activate"

clean: ## Remove the environments, builds and caches
	rm -rf $(VENV) build dist .cache .mesonpy-* .hypothesis .mypy_cache .pytest_cache .ruff_cache
	find . -name __pycache__ -prune -exec rm -rf {} +

$(VENV)/%/bin/pip:
	$(PYTHON) -m venv $(VENV)/$*

# The kernel is compiled once into a wheel that most targets share, and once for sanitize.
$(VENV)/%/built: $(PACKAGE_FILES) $(BUILD_FILES) | $(VENV)/%/bin/pip
	@echo "Compiling ksgmi; this takes a few minutes."
	rm -f $(@D)/*.whl
	$(PIP) wheel --no-deps --wheel-dir $(@D) $(SANITIZERS:%=-Csetup-args=%) $(BUILD_ARGS) .
	@touch $@

$(VENV)/sanitize/built: export CC := gcc
$(VENV)/sanitize/built: SANITIZERS := -Db_sanitize=address,undefined -Doptimization=1

# An environment gets the extra of its own name, unless it is listed here.
EXTRAS_demo := sklearn
EXTRAS_sanitize := test
EXTRAS_dev := build test bench lint
EXTRAS_cross := build
EXTRAS = $(or $(EXTRAS_$*),$*)

# SciPy's stubs work with the latest NumPy, but their dependencies do not admit it yet.
$(VENV)/%/ready: pyproject.toml | $(VENV)/%/bin/pip
	$(PYTHON) -c "$$LIST_REQUIREMENTS" $(EXTRAS) > $(@D)/requirements.txt
	$(PIP) install --no-compile -r $(@D)/requirements.txt $(TOOLS_$*)
	$(if $(filter lint,$(EXTRAS)),$(PIP) install --no-deps 'scipy-stubs>=1.18')
	@touch $@

# numba can lag behind Python too. The benchmarks then skip the peers that need it.
$(VENV)/numba/ready: pyproject.toml | $(VENV)/numba/bin/pip
	-$(PIP) install --group numba-peers && touch $@

# Unless forced, pip would keep an older build of the same version.
INSTALL_WHEEL = $(PIP) install --force-reinstall --no-deps $(<D)/*.whl && touch $@

$(VENV)/%/installed: $(VENV)/wheel/built $(VENV)/%/ready
	$(INSTALL_WHEEL)

$(VENV)/sanitize/installed: $(VENV)/sanitize/built $(VENV)/sanitize/ready
	$(INSTALL_WHEEL)

# No build isolation: rebuilding on import needs the build tools to outlive the install.
$(VENV)/dev/installed: $(VENV)/dev/ready
	. $(@D)/bin/activate && $(PIP) install --no-build-isolation --editable .
	@touch $@

# Prints the dependencies and the named extras, which pip would only install by compiling ksgmi.
define LIST_REQUIREMENTS
import re, sys, tomllib

with open("pyproject.toml", "rb") as file:
    config = tomllib.load(file)
project = config["project"]
groups = {"build": config["build-system"]["requires"], **project["optional-dependencies"]}

def expand(names):
    for name in names:
        for requirement in groups[name.strip()]:
            own_extras = re.fullmatch(r"ksgmi\[(.+)\]", requirement)
            yield from expand(own_extras[1].split(",")) if own_extras else [requirement]

print(*project["dependencies"], *expand(sys.argv[1:]), sep="\n")
endef
export LIST_REQUIREMENTS

define RUN_README
import pathlib, re, ksgmi

ksgmi.show_config()
exec(re.search(r"```python\n(.*?)```", pathlib.Path("README.md").read_text("utf-8"), re.S)[1])
endef
export RUN_README

include cross/targets.mk
