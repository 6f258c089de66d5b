# These loops are written for the vectoriser, which gcc holds back at -O2.
$(call objects,transforms/image/ops/paint_kernels.c transforms/image/steps/aug_mix.c \
               transforms/text/frame.c): private EXTRA_FLAGS = -O3
$(call objects,transforms/image/resize/kernels.c): private EXTRA_FLAGS = -O3 -fno-trapping-math
# So that an unoptimised build for qemu still tests the code that users get.
$(call objects,$(wildcard transforms/image/resize/*_neon.c)): private EXTRA_FLAGS = -O2

# libtiff is loaded when it is first needed, so a build wants only its headers.
ifeq ($(MEDIA),yes)
PREPROCESS += $(shell $(PKG_CONFIG) --atleast-version=4.5 libtiff-4 2>/dev/null && \
                      echo -DHAVE_TIFF $(call flags_of,--cflags,libtiff-4))
endif
$(call objects,$(addprefix transforms/audio/,sound.c features/log_mel.c steps/masking.c steps/spectra.c \
    steps/timing.c)): private EXTRA_FLAGS = -O3
