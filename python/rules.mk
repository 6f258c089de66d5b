# make python         builds the package in place, for PYTHONPATH=python
# make check-python   runs test/python and test/manual; ONLY_PYTHON=PATH narrows it
# make check-conda    runs some of the package's tests on conda-forge's Python; needs micromamba
# make lint-package   strict mypy on the package
# make wheel          $(BUILD)/wheel/*.whl, which carries its libraries
# make check-wheel    installs that, and the source through git, and runs a job with each
#
# The checks make an environment in build/python-env, unless PYTHON names one that has what
# test/python/requirements.txt lists. The extension serves any Python from 3.11 on.

ifdef PYTHON
CHECK_PYTHON := $(PYTHON)
else
PYTHON := python3
CHECK_PYTHON := build/python-env/bin/python
CHECK_ENVIRONMENT := build/python-env/ready
endif
PYTHON_TOOLS := build/python-tools

# The compiled files of the package, laid out as they are inside it.
PYTHON_PARTS := $(BUILD)/python
EXTENSION := $(PYTHON_PARTS)/_native.abi3.so
EXTENSION_SOURCES := $(call sources,python/extension)
PYTHON_FLAGS = -DPy_LIMITED_API=0x030B0000 -DPY_SSIZE_T_CLEAN \
    -isystem $(shell '$(PYTHON)' -c 'import sysconfig; print(sysconfig.get_path("include"))')

.PHONY: python python-parts check-python check-conda lint-package wheel check-wheel

$(BUILD)/obj/python/%.o: private EXTRA_FLAGS = $(PYTHON_FLAGS)
$(addsuffix tidy,$(sort $(dir $(EXTENSION_SOURCES)))): private PREPROCESS += $(PYTHON_FLAGS)

# It holds the library itself, whose private engine the DataLoader stands on.
$(EXTENSION): private EXTRA_LIBS = -shared -Wl,-z,nodelete
$(EXTENSION): $(call objects,$(EXTENSION_SOURCES)) $(LIBRARY_OBJECTS)
	$(link)

# The programs hold the library too, and export its calls for plugins.
$(PYTHON_PARTS)/bin/stoker: private EXTRA_LIBS = -rdynamic
$(PYTHON_PARTS)/bin/stoker: $(call objects,$(call sources,cli)) $(LIBRARY_OBJECTS)
	$(link)

$(PYTHON_PARTS)/libexec/stoker-server: $(BUILD)/libexec/stoker-server
	@install -D $< $@

# With the FFmpeg modules for all versions that have been built.
python-parts: $(EXTENSION) $(PYTHON_PARTS)/bin/stoker $(PYTHON_PARTS)/libexec/stoker-server \
    $(FFMPEG_MODULE)
	$(if $(FFMPEG_MODULE),@install $(BUILD)/libexec/stoker-ffmpeg-*.so $(PYTHON_PARTS)/libexec)

python: python-parts
	@cp -R --remove-destination $(PYTHON_PARTS)/. python/stoker

$(PYTHON_TOOLS)/ready: python/tools/requirements.txt
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet -r $<
	@touch $@

build/python-env/ready: test/python/requirements.txt | $(PYTHON_TOOLS)/ready
	$(PYTHON) -m venv --clear --without-pip $(@D)
	$(PYTHON_TOOLS)/bin/uv pip install --quiet --system-certs --python $(@D) -r $<
	@touch $@

# Without bytecode, each process that a test starts would compile torch anew.
run_pytest = @PYTHONPATH=$(abspath python) PYTHONDONTWRITEBYTECODE= \
    STOKER_BUILD=$(abspath $(BUILD)) STOKER_TEST_DATA=$(TEST_DATA) \
    $(1) -m pytest -q -p no:cacheprovider $(ONLY_PYTHON)
TESTED_PARTS := all python $(BUILD)/test/fake-cuda/libcuda.so.1

# The tests themselves reach no hub.
build/tokenizers/ready: test/python/text/fetch_tokenizers.py | $(CHECK_ENVIRONMENT)
	$(CHECK_PYTHON) $< $(@D) --model
	@touch $@

# The loaders' tests fork thousands of times, which is far cheaper in a process that has not also
# loaded the other tests' frameworks and models.
FORKING_TESTS := test/python/native_loader test/python/torch_loader
PYTHON_RUNS := $(if $(ONLY_PYTHON),python-chosen,python-loaders python-others)
.PHONY: $(PYTHON_RUNS)
python-loaders: ONLY_PYTHON = $(FORKING_TESTS)
python-others: ONLY_PYTHON = test/python test/manual $(FORKING_TESTS:%=--ignore=%)

check-python: $(PYTHON_RUNS)
# The manual's guides draw their images with the demo's program.
$(PYTHON_RUNS): $(TESTED_PARTS) $(CHECK_ENVIRONMENT) build/tokenizers/ready servers \
    $(DEMO)/draw_shapes
	$(call run_pytest,$(CHECK_PYTHON))

# conda-forge builds Python for an old glibc, so its `os`, `fcntl` and `signal` lack many names.
# It has the minor version of the usual environment, and borrows that one's packages.
CONDA_PYTHON := build/conda-python
SITE_PACKAGES := -c 'import sysconfig; print(sysconfig.get_path("purelib"))'

$(CONDA_PYTHON)/ready: $(CHECK_ENVIRONMENT)
	rm -rf $(@D)
	micromamba create --yes --quiet --prefix $(abspath $(@D)) --override-channels \
	    --channel conda-forge \
	    python=$$($(CHECK_PYTHON) -c 'import sysconfig; print(sysconfig.get_python_version())')
	$(CHECK_PYTHON) $(SITE_PACKAGES) >"$$($(@D)/bin/python $(SITE_PACKAGES))/borrowed.pth"
	@touch $@

# The tests that deal with processes, descriptors and signals, and start no framework anew.
check-conda: ONLY_PYTHON = $(patsubst %,test/python/%.py,\
    $(addprefix native_loader/test_,epochs_and_states keeping map options_and_errors waiting) \
    $(addprefix torch_loader/test_torch_,mistakes processes transport))
check-conda: $(CONDA_PYTHON)/ready $(TESTED_PARTS)
	$(call run_pytest,$(CONDA_PYTHON)/bin/python)

lint-package: $(CHECK_ENVIRONMENT)
	@$(CHECK_PYTHON) -m mypy --strict --cache-dir $(BUILD)/mypy-cache python/stoker

wheel: python-parts $(PYTHON_TOOLS)/ready
	@STOKER_BUILD=$(BUILD) $(PYTHON_TOOLS)/bin/python -B python/tools/make_wheel.py $(BUILD)/wheel

check-wheel: wheel
	@$(PYTHON_TOOLS)/bin/python -B python/tools/check_wheel.py $(BUILD)/wheel/*.whl
