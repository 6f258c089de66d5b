$(BUILD)/test/storage/test_stores: $(call objects,test/storage/memory_store.c)
$(BUILD)/test/storage/test_stores: private LINK += -Wl,--wrap=store_of
$(BUILD)/test/storage/test_remote: private LINK += -Wl,--wrap=dlopen
