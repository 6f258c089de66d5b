# The test double of libcuda.so.1. It is alone in its folder, which is on no search path unless a
# test puts it there, and it is never installed.

CUDA_HOME ?= /usr/local/cuda
CUDA_TOOLKIT := $(if $(wildcard $(CUDA_HOME)/include/cuda.h),-isystem $(CUDA_HOME)/include \
                -DHAVE_CUDA_H) -DCUDA_STUB='"$(CUDA_HOME)/lib64/stubs/libcuda.so"' \
                -DCUDA_PTXAS='"$(CUDA_HOME)/bin/ptxas"'
FAKE_CUDA := $(BUILD)/test/fake-cuda/libcuda.so.1

$(BUILD)/obj/test/cuda/%.o: private PREPROCESS += $(CUDA_TOOLKIT)
$(BUILD)/obj/test/pinmem/test_cuda_driver.o: private PREPROCESS += $(CUDA_TOOLKIT)
test/pinmem/tidy: private PREPROCESS += $(CUDA_TOOLKIT)
# LeakSanitizer now and then crashes on the dynamic thread-local storage of a library from dlopen.
$(BUILD)/obj/test/cuda/fake_%.o: private COMPILE += -ftls-model=initial-exec

$(FAKE_CUDA): private LIBS = -shared -Wl,-soname,libcuda.so.1
$(FAKE_CUDA): $(call objects,$(wildcard test/cuda/fake_*.c) base/finish.c)
	$(link)

$(BUILD)/obj/test/support/fake_cuda.o: $(FAKE_CUDA)
check-oracles: $(FAKE_CUDA)
