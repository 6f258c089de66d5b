# So that the test can make a disk slow or odd, and say how much memory is free.
$(BUILD)/test/loader/caches/test_cache_opening: private EXTRA_LIBS += \
    -Wl,--wrap=table_file_prepare,--wrap=pwrite,--wrap=limits_read
