# make fuzz         runs each test/fuzz/fuzz_*.c under libFuzzer for FUZZ_SECONDS; needs clang
# make check-fuzz   runs each for FUZZ_RUNS inputs, which are the same ones every time
#
# FUZZ=name picks targets. Both start from what test/fuzz/seeds_<name>.py writes. The first keeps its
# corpus in build/fuzz/corpus/<name>, and an input that fails is left in build/fuzz.

FUZZ ?= $(patsubst test/fuzz/fuzz_%.c,%,$(wildcard test/fuzz/fuzz_*.c))
FUZZ_SECONDS ?= 120
FUZZ_RUNS ?= 1000

.PHONY: fuzz check-fuzz

FUZZ_BUILD := --no-print-directory BUILD=build/fuzz CC=clang SANITIZE=address,undefined
# For so few inputs, compiling takes longer than running.
QUICK_TO_BUILD := -O0 -fsanitize-coverage=inline-8bit-counters,pc-table

fuzz:
	@$(MAKE) $(FUZZ_BUILD) CFLAGS='-O1 -g -fsanitize=fuzzer-no-link' $(FUZZ:%=%.fuzz)

check-fuzz:
	@scripts/packages test fuzz
	@$(MAKE) $(FUZZ_BUILD) CFLAGS='$(QUICK_TO_BUILD)' $(FUZZ:%=%.fuzz-briefly)

$(BUILD)/fuzz_%: private EXTRA_LIBS = -fsanitize=fuzzer
$(BUILD)/fuzz_%: $(BUILD)/obj/test/fuzz/fuzz_%.o $(INTERNALS)
	$(link)

$(BUILD)/fuzz_config: $(call objects,test/support/any_config.c)

write_seeds = mkdir -p $(1) && \
    { [ ! -f test/fuzz/seeds_$*.py ] || $(TEST_PYTHON) -B test/fuzz/seeds_$*.py $(1); }

%.fuzz: $(BUILD)/fuzz_% FORCE
	@$(call write_seeds,$(BUILD)/corpus/$*)
	$(ISOLATED) $< -max_total_time=$(FUZZ_SECONDS) -timeout=10 -artifact_prefix=$(BUILD)/ $(BUILD)/corpus/$*

# Reloading goes by the clock, and compared values include addresses, so neither would repeat.
BRIEF_FUZZING = -seed=1 -runs=$(FUZZ_RUNS) -reload=0 -use_cmp=0 -len_control=0 -timeout=120
# Its seeds alone, since threads make its coverage vary, and that steers the mutations.
config.fuzz-briefly: FUZZ_RUNS = 0

%.fuzz-briefly: $(BUILD)/fuzz_% FORCE
	@rm -rf $(BUILD)/brief/$* $(RESULTS)/test/fuzz/fuzz_$*.tap
	@$(call write_seeds,$(BUILD)/brief/$*)
	@$(ISOLATED) $< $(BRIEF_FUZZING) -artifact_prefix=$(BUILD)/ $(BUILD)/brief/$* \
	    2>$(BUILD)/brief/$*.log || \
	    { grep -v '^#[0-9]' $(BUILD)/brief/$*.log; exit 1; }
	@echo "  FUZZ  $* $$(grep DONE $(BUILD)/brief/$*.log)"
	@mkdir -p $(RESULTS)/test/fuzz
	@echo "ok 1 - fuzz_$*.c:all:LLVMFuzzerTestOneInput: Passed" >$(RESULTS)/test/fuzz/fuzz_$*.tap
