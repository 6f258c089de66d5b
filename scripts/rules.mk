# The linters. FILES=... narrows clang-format and clang-tidy to some files.

FOLDERS := $(filter-out build/,$(wildcard */))
FILES ?= $(shell find $(FOLDERS) -name '*.[ch]' -o -name '*.cu')
C_FILES = $(filter %.c %.h %.cu,$(FILES))
# How far the analyzer follows a function's paths. Its own default, 225000, takes ten minutes.
TIDY_NODES ?= 20000
LINT_TOOLS := build/lint-tools

.PHONY: lint format lint-format lint-python lint-layers

$(LINT_TOOLS)/ready:
	python3 -m venv $(LINT_TOOLS)
	$(LINT_TOOLS)/bin/pip install --quiet ruff==0.8.6 mypy==1.14.1
	touch $@

format: $(LINT_TOOLS)/ready
	@$(if $(C_FILES),clang-format -i $(C_FILES))
	@$(LINT_TOOLS)/bin/ruff format --quiet .

# clang-tidy takes a folder at a time, since it is slow to start.
TIDY_FILES := $(filter %.c,$(FILES))

lint: lint-format lint-python lint-layers $(addsuffix tidy,$(sort $(dir $(TIDY_FILES))))

lint-format:
	@clang-format --dry-run --Werror $(C_FILES) </dev/null

lint-layers:
	@scripts/check-layers $(C_FILES)
	@scripts/check-file-access $(C_FILES)

%/tidy: FORCE
	@out=$$(clang-tidy --quiet $(filter $(wildcard $*/*.c),$(TIDY_FILES)) -- \
	    -std=c11 $(PREPROCESS) $(PREFIX_FLAG) $(TEST_FLAGS) \
	    -Xclang -analyzer-config -Xclang max-nodes=$(TIDY_NODES) 2>&1) || \
	    { echo "$$out"; exit 1; }

PYTHON_SOURCE = $(shell find $(filter-out test/,$(FOLDERS)) -name '*.py')
lint-python: $(LINT_TOOLS)/ready
	@$(LINT_TOOLS)/bin/ruff check --quiet .
	@$(LINT_TOOLS)/bin/ruff format --quiet --check .
	@$(if $(PYTHON_SOURCE),$(LINT_TOOLS)/bin/mypy --disallow-untyped-defs --ignore-missing-imports \
	    $(PYTHON_SOURCE))
