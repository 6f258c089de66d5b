# make check-abi   fails when anything in test/compatibility/frozen has stopped working
# make freeze      adds to that folder what is new; it never changes or removes anything
#
# For a new kind of loader, put a config in loaders/, add what it reads to sample_data.py, and freeze.
# The Python states need torch, so `make check-python` is what checks them.

.PHONY: check-abi freeze

COMPATIBILITY = $(TEST_PYTHON) -B test/compatibility/compatibility.py
COMPATIBILITY_PROGRAMS := $(BUILD)/bin/stoker $(BUILD)/test/compatibility/list_options

$(BUILD)/test/compatibility/list_options: private EXTRA_LIBS = -Wl,--wrap=options_describe
$(BUILD)/test/compatibility/list_options: $(call objects,test/compatibility/list_options.c) \
                                          $(INTERNALS)
	$(link)

check-abi: $(COMPATIBILITY_PROGRAMS)
	@scripts/packages test packaging
	@STOKER_BUILD=$(abspath $(BUILD)) $(TEST_PYTHON) -B -m pytest -q -p no:cacheprovider \
	    test/compatibility
	@$(COMPATIBILITY) check $(BUILD)

freeze: $(COMPATIBILITY_PROGRAMS) python $(CHECK_ENVIRONMENT)
	@$(COMPATIBILITY) freeze $(BUILD)
	@PYTHONPATH=$(abspath python) test/isolated $(abspath $(BUILD))/test/home \
	    $(CHECK_PYTHON) -B test/compatibility/python_states.py
