# The FFmpeg module, which alone is linked with FFmpeg, and is loaded when it is needed. Its name
# holds libavformat's major version, so modules for several versions can lie side by side.
# FFMPEG_PREFIX names an installation other than the system's, such as a conda environment.
FFMPEG_CONFIG := $(FFMPEG_PREFIX:%=PKG_CONFIG_PATH=%/lib/pkgconfig) $(PKG_CONFIG)
FFMPEG := libavformat libavcodec libavutil libswscale
FFMPEG_MAJOR := $(if $(filter yes,$(MEDIA)),$(shell \
    $(FFMPEG_CONFIG) --exists $(FFMPEG) 'libavformat >= 59.27' 2>/dev/null && \
    $(FFMPEG_CONFIG) --modversion libavformat | cut -d. -f1))
FFMPEG_MODULE := $(FFMPEG_MAJOR:%=$(BUILD)/libexec/stoker-ffmpeg-%.so)
FFMPEG_FLAGS := $(patsubst -I%,-isystem %,$(shell $(FFMPEG_CONFIG) --cflags $(FFMPEG) 2>/dev/null))
# With its own copy of the little that it uses of the library.
FFMPEG_OBJECTS := $(patsubst %.c,$(BUILD)/obj/ffmpeg-$(FFMPEG_MAJOR)/%.o,\
                  $(FFMPEG_SOURCES) base/buffer.c base/sizes.c transforms/audio/sound.c)

.PHONY: ffmpeg-module
all: $(FFMPEG_MODULE)
ffmpeg-module: $(FFMPEG_MODULE)
	$(if $^,,$(error pkg-config finds no FFmpeg of version 5.1 or later))

transforms/video/module/tidy: private PREPROCESS += $(FFMPEG_FLAGS)
$(FFMPEG_OBJECTS): private EXTRA_FLAGS = $(FFMPEG_FLAGS)
$(FFMPEG_OBJECTS): $(BUILD)/obj/ffmpeg-$(FFMPEG_MAJOR)/%.o: %.c $(BUILD)/flags
	$(compile)

$(FFMPEG_MODULE): private LIBS = $(shell $(FFMPEG_CONFIG) --libs $(FFMPEG)) -lm \
    $(FFMPEG_PREFIX:%=-Xlinker -rpath=%/lib)
$(FFMPEG_MODULE): private EXTRA_LIBS = $(SHARED_FLAGS) -Wl,-Bsymbolic $(if $(SANITIZE),,-z defs)
$(FFMPEG_MODULE): $(FFMPEG_OBJECTS)
	$(link)
