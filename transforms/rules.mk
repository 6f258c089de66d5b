# These loops are written for the vectoriser, which gcc holds back at -O2.
$(call objects,transforms/image/ops/paint_kernels.c transforms/image/steps/aug_mix.c \
               transforms/text/frame.c): private EXTRA_FLAGS = -O3
