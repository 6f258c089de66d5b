# Each test_*.c under test/ is a Check program. The Python tests in test/oracle compare the command's
# output with Pillow's, NumPy's and others'.

TEST_DATA ?= $(abspath ../shared/data)
# The system's, which sees the packages that scripts/packages installs.
TEST_PYTHON ?= /usr/bin/python3
TEST_FLAGS := -DTEST_BUILD_DIR='"$(abspath $(BUILD))"' -DTEST_DATA_DIR='"$(TEST_DATA)"' \
              $(call flags_of,--cflags,check)
TEST_SUPPORT := $(BUILD)/obj/test/support.a
ALL_TEST_SOURCES := $(sort $(shell find test -name 'test_*.c'))
# ONLY=loader or ONLY=loader/test_state narrows a run.
TEST_SOURCES := $(filter $(if $(ONLY),$(ONLY:%=test/%%),%),$(ALL_TEST_SOURCES))
UNMATCHED := $(strip $(foreach name,$(ONLY),$(if $(filter test/$(name)%,$(TEST_SOURCES)),,$(name))))
TEST_PROGRAMS := $(TEST_SOURCES:%.c=$(BUILD)/%)

# What runs C programs; test/conftest.py does the same for pytest.
ISOLATED := test/isolated $(abspath $(BUILD))/test/home

# Every C program and every run of pytest leaves a report here, for test/census.py.
RESULTS := $(BUILD)/results
CENSUS := $(TEST_PYTHON) -B test/census.py
export PYTEST_ADDOPTS += --junitxml=$(abspath $(RESULTS))/$(@F).xml -o junit_family=xunit1

$(BUILD)/obj/test/%.o: private EXTRA_FLAGS = $(TEST_FLAGS)

$(TEST_SUPPORT): $(call objects,$(wildcard test/support/*.c))
	@rm -f $@ && $(AR) rcs $@ $^

$(TEST_PROGRAMS): private EXTRA_LIBS += $(call flags_of,--libs,check)
$(TEST_PROGRAMS): $(BUILD)/%: $(BUILD)/obj/%.o $(TEST_SUPPORT) $(INTERNALS)
	$(link)

.PHONY: test check run-programs check-oracles

run-programs: $(TEST_PROGRAMS:%=%.run)
	$(if $(UNMATCHED),$(error ONLY names no test with: $(UNMATCHED)))

check: run-programs
	@$(if $(wildcard $(TEST_PYTHON)),$(CENSUS) $(TEST_SOURCES:%.c=$(RESULTS)/%.tap))

$(BUILD)/%.run: $(BUILD)/% all FORCE
	@mkdir -p $(RESULTS)/$(*D)
	@CK_TAP_LOG_FILE_NAME=$(RESULTS)/$*.tap $(ISOLATED) $(EMULATOR) $<

check-oracles: all
	@STOKER_BUILD=$(abspath $(BUILD)) STOKER_TEST_DATA=$(TEST_DATA) \
	    $(TEST_PYTHON) -B -m pytest -q -p no:cacheprovider test/oracle

test:
	@scripts/packages build test python
	@rm -rf $(RESULTS)
	@$(MAKE) $(JOBS) --output-sync=target --keep-going run-programs check-oracles check-python; \
	    status=$$?; $(CENSUS) $(RESULTS) && exit $$status
