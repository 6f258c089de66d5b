# make fuzz runs each test/fuzz/fuzz_*.c under libFuzzer; it needs clang. FUZZ=name picks targets.
# A corpus grows in build/fuzz/corpus/<name>, from what test/fuzz/seeds_<name>.py writes there.

FUZZ ?= $(patsubst test/fuzz/fuzz_%.c,%,$(wildcard test/fuzz/fuzz_*.c))
FUZZ_SECONDS ?= 120

.PHONY: fuzz

fuzz:
	@$(MAKE) --no-print-directory BUILD=build/fuzz CC=clang SANITIZE=address,undefined \
	    CFLAGS='-O1 -g -fsanitize=fuzzer-no-link' $(FUZZ:%=%.fuzz)

$(BUILD)/fuzz_%: private EXTRA_LIBS = -fsanitize=fuzzer
$(BUILD)/fuzz_%: $(BUILD)/obj/test/fuzz/fuzz_%.o $(INTERNALS)
	$(link)

$(BUILD)/fuzz_config: $(call objects,test/support/any_config.c)

%.fuzz: $(BUILD)/fuzz_% FORCE
	@mkdir -p $(BUILD)/corpus/$*
	@[ ! -f test/fuzz/seeds_$*.py ] || /usr/bin/python3 -B test/fuzz/seeds_$*.py $(BUILD)/corpus/$*
	$< -max_total_time=$(FUZZ_SECONDS) -timeout=10 -artifact_prefix=$(BUILD)/ $(BUILD)/corpus/$*
