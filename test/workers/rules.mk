# So that the test can make a child seem slow to end.
$(BUILD)/test/workers/test_supervision: private EXTRA_LIBS += -Wl,--wrap=waitpid
