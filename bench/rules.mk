# make bench-peers   installs the peers into PEERS, from conda-forge and PyPI
# make bench         compares stoker with them, and writes docs/performance.md, which has the details
# make soak          kills workers a thousand times, opens a thousand loaders, and times the promises

PEERS ?= build/peers
PHOTOS ?= $(abspath ../shared/data/photos)
WEB_SHARD ?= $(abspath ../shared/data/tar/cc12m/cc12m-train-0000.tar)
# Any Python 3.11 with NumPy and Pillow.
BENCH_PYTHON ?= $(firstword $(wildcard $(PEERS)/pytorch/bin/python) /usr/bin/python3)
BARE_LOOPS := $(BUILD)/bench/copy_rows $(BUILD)/bench/read_tokens
BENCH_PLUGINS := $(BUILD)/bench/sleeper.so $(BUILD)/bench/slow_store.so

.PHONY: bench bench-peers soak

bench-peers:
	@bench/install-peers $(PEERS)

bench: all python $(BUILD)/bin/store-server $(BARE_LOOPS) $(BENCH_PLUGINS)
	@$(BENCH_PYTHON) -B bench/compare.py --build $(BUILD) --peers $(PEERS) --photos $(PHOTOS) \
	    --web-shard $(WEB_SHARD) $(BENCH_FLAGS)

# As fast as the compiler can make them on this machine.
$(call objects,$(BARE_LOOPS:$(BUILD)/bench/%=bench/native/%.c)): private EXTRA_FLAGS = -O3 -march=native
$(BARE_LOOPS): $(BUILD)/bench/%: $(BUILD)/obj/bench/native/%.o
	$(link)

$(BENCH_PLUGINS): private EXTRA_LIBS = -shared
$(BENCH_PLUGINS): $(BUILD)/bench/%.so: $(BUILD)/obj/bench/native/%.o
	$(link)

BENCH_CLIENTS := $(BUILD)/bench/tokenize_texts $(BUILD)/bench/ranks
bench: $(BENCH_CLIENTS)
$(BENCH_CLIENTS): private EXTRA_LIBS = $(CLIENT_LIBS)
$(BENCH_CLIENTS): $(BUILD)/bench/%: $(BUILD)/obj/bench/native/%.o $(SHARED)
	$(link)

$(BUILD)/bin/soak: private EXTRA_LIBS = $(CLIENT_LIBS)
$(BUILD)/bin/soak: $(call objects,$(wildcard bench/soak/*.c)) $(SHARED)
	$(link)

soak: $(BUILD)/bin/soak
	$<

include bench/gpu/rules.mk
