# make check-fences   takes out each GPU fence in turn, and expects a test to fail

.PHONY: check-fences

# The programs run as they are first, so that a failure without a fence means something.
check-fences:
	@$(MAKE) --no-print-directory check ONLY="pinmem/test_fences loader/test_device.c loader/test_device_exit loader/test_device_finish loader/test_dlpack"
	@BUILD=$(BUILD) COMPILE="$(CC) $(PREPROCESS) $(COMPILE) $(call flags_of,--cflags,check)" \
	    LIBS="$(LDFLAGS) $(LIBS) $(call flags_of,--libs,check)" test/pinmem/remove-fences
