# These programs see the library's calls of some C library functions, through test/faults/intercept.c.

INTERCEPTED := malloc calloc realloc strdup mmap memfd_create fork sendmsg recvmsg pthread_create \
               socketpair eventfd pread
FAULT_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard test/faults/test_*.c))

$(FAULT_PROGRAMS): private EXTRA_LIBS += $(INTERCEPTED:%=-Wl,--wrap=%)
$(FAULT_PROGRAMS): $(call objects,test/faults/intercept.c)

# The sweep of test/python/faults, which sweep/sweep.h describes.
SWEEP_JOBS := test/faults/sweep/loader_jobs.c
SWEEP := $(BUILD)/bin/sweep

$(BUILD)/lib/libsweep.so: private EXTRA_LIBS = -shared
$(BUILD)/lib/libsweep.so: $(call objects,$(filter-out $(SWEEP_JOBS),$(call sources,test/faults/sweep)))
	$(link)

$(SWEEP): private EXTRA_LIBS = -lsweep $(CLIENT_LIBS) -L$(BUILD)/lib
$(SWEEP): $(call objects,$(SWEEP_JOBS)) $(SHARED) $(BUILD)/lib/libsweep.so
	$(link)

$(PYTHON_RUNS): $(SWEEP)

# make soak-kills   kills KILLS busy workers, and compares the batches with undisturbed ones
KILLS ?= 10000

.PHONY: soak-kills
soak-kills: all python $(CHECK_ENVIRONMENT) $(BUILD)/bin/store-server
	@PYTHONPATH=$(abspath python):$(abspath test) STOKER_BUILD=$(abspath $(BUILD)) \
	    $(ISOLATED) $(CHECK_PYTHON) -B test/python/faults/kills.py $(KILLS)
