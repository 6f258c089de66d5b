# make gpu-kit         $(BUILD)/gpu-kit: a folder to copy to a machine that has a GPU and its driver
# make check-gpu-kit   runs the kit briefly on the test double of the driver

GPU_KIT := $(BUILD)/gpu-kit
GPU_KIT_LIMIT_MB := 40

.PHONY: gpu-kit check-gpu-kit

$(BUILD)/obj/gpu-probe: private EXTRA_LIBS = $(CLIENT_LIBS)
$(BUILD)/obj/gpu-probe: $(call objects,$(wildcard bench/gpu/*.c)) $(SHARED)
	$(link)

# Linked again with the old kind of search path, which also serves the libraries' own libraries. So
# Python can load it without having the kit's libraries put before its own.
KIT_EXTENSION := $(BUILD)/obj/gpu-kit/_native.abi3.so
$(KIT_EXTENSION): private EXTRA_LIBS = -shared \
    -Wl,-z,nodelete,--disable-new-dtags,-rpath,'$$ORIGIN/../lib'
$(KIT_EXTENSION): $(call objects,$(call sources,python/extension)) $(LIBRARY_OBJECTS)
	$(link)

gpu-kit: all $(BUILD)/obj/gpu-probe $(KIT_EXTENSION)
	@bench/gpu/pack $(GPU_KIT) $(GPU_KIT_LIMIT_MB) $(SHARED) $(KIT_EXTENSION) \
	    $(BUILD)/bin/stoker $(BUILD)/obj/gpu-probe $(wildcard $(CUDA_EXAMPLE))

check-gpu-kit: gpu-kit $(BUILD)/test/fake-cuda/libcuda.so.1
	@bench/gpu/check-run
	@LD_LIBRARY_PATH=$(abspath $(BUILD))/test/fake-cuda CUDA_VISIBLE_DEVICES= PYTHON=$(TEST_PYTHON) \
	    $(GPU_KIT)/run --brief
