# The text that build.c hashes.
DECODER_FILES := $(sort $(wildcard transforms/image/*.[ch]) \
                 $(shell find transforms/image/codecs transforms/image/cache -name '*.[ch]'))
DECODERS_FLAG = -DDECODERS_PRINT='"$(strip $(OPTIONAL) $(call flags_of,--modversion,$(OPTIONAL)) \
                $(shell cat $(DECODER_FILES) | cksum))"'

$(call objects,transforms/image/cache/build.c): $(DECODER_FILES)
$(call objects,transforms/image/cache/build.c): private EXTRA_FLAGS = $(DECODERS_FLAG)
transforms/image/cache/tidy: private PREPROCESS += $(DECODERS_FLAG)
