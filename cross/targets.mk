# Building for other platforms on x86-64 Linux, and testing under an emulator. Each platform has its
# Python, packages and build under .venv/<platform>/, and a meson cross file beside this one.
#
# That Python is the newest that conda-forge has for the platform. The cross files are copied there
# with its minor version in place of @MINOR@.

.PHONY: test-arm test-windows build-macos

TOOLS_cross := ninja uv ziglang
TOOLS := $(abspath $(VENV)/cross/bin)
MESON := PATH="$(TOOLS):$$PATH" meson
MINOR = $(shell basename $(VENV)/$*/python/conda-meta/python-3.*.json | cut -d . -f 2)

# Emulation is slow, so only these run unless ARGS names others.
TESTS_arm := tests/test_exactness.py tests/test_ties.py
# joblib's workers hang under Wine, with or without ksgmi.
TESTS_windows := $(TESTS_arm) $(patsubst %,tests/test_%.py,embedding quotas threads) -k "not joblib"
NATIVE_PYTHON = $(VENV)/test/bin/python

PROGRAMS_arm := aarch64-linux-gnu-gcc qemu-aarch64
DEBIAN_arm := gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
CONDA_arm := --platform linux-aarch64
WHEELS_arm := aarch64-manylinux_2_28
PACKAGES_arm = $(VENV)/arm/python/lib/python3.$(MINOR)/site-packages

PROGRAMS_windows := x86_64-w64-mingw32-gcc-posix wine
DEBIAN_windows := gcc-mingw-w64-x86-64-posix wine wine64
CONDA_windows := --platform win-64
WHEELS_windows := x86_64-pc-windows-msvc
PACKAGES_windows := $(VENV)/windows/python/Lib/site-packages

CONDA_macos := --platform osx-arm64 'llvm-openmp>=19'
WHEELS_macos := aarch64-apple-darwin
PACKAGES_macos = $(VENV)/macos/python/lib/python3.$(MINOR)/site-packages

test-arm: ## Cross-build for Linux on Arm and test under QEMU
test-windows: ## Cross-build for Windows and test under Wine

test-arm test-windows: test-%: $(VENV)/%/ready $(VENV)/test/installed
	$(MESON) setup --reconfigure --cross-file $(<D)/$*.ini -Dopenmp=enabled $(VENV)/$*/build
	rm -rf $(PACKAGES_$*)/ksgmi
	$(MESON) install --quiet -C $(VENV)/$*/build
	$(INSTALLED) $(NATIVE_PYTHON) cross/compare.py write $(VENV)/$*/native.npz
	$(INSTALLED) cross/$*-python cross/compare.py check $(VENV)/$*/native.npz
	$(INSTALLED) cross/$*-python -m pytest $(or $(ARGS),$(TESTS_$*))

# Zig leaves a file in the working directory when meson probes it, hence the `cd`.
build-macos: $(VENV)/macos/ready ## Compile and link for macOS on Arm, with and without OpenMP
	set -e; cd $(<D); for openmp in enabled disabled; do \
	    $(MESON) setup --reconfigure --cross-file macos.ini -Dopenmp=$$openmp \
	        $$openmp $(CURDIR); \
	    $(MESON) compile -C $$openmp; \
	done

$(VENV)/%/python/conda-meta:
	@for program in micromamba pkg-config $(PROGRAMS_$*); do command -v $$program > /dev/null || { \
	    echo "$$program is missing. This needs micromamba, and Debian's pkgconf $(DEBIAN_$*)"; exit 1; }; \
	done
	CONDA_OVERRIDE_OSX=11.0 micromamba create --yes --quiet --prefix $(abspath $(@D)) \
	    -c conda-forge $(CONDA_$*) python

# Unlike pip, uv picks the dependencies that the other platform needs.
$(VENV)/arm/ready $(VENV)/windows/ready $(VENV)/macos/ready: $(VENV)/%/ready: \
		cross/%.ini $(wildcard cross/*.json) $(VENV)/cross/ready | $(VENV)/%/python/conda-meta
	for file in cross/$*.*; do sed 's/@MINOR@/$(MINOR)/g' $$file > $(@D)/$${file#cross/}; done
	$(PYTHON) -c "$$LIST_REQUIREMENTS" $(if $(wildcard cross/$*-python),test) > $(@D)/requirements.txt
	$(TOOLS)/uv pip install --quiet --only-binary :all: --python $(TOOLS)/python \
	    --python-version 3.$(MINOR) --python-platform $(WHEELS_$*) \
	    --target $(PACKAGES_$*) -r $(@D)/requirements.txt
	@touch $@
