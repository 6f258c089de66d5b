# make            the library, the command and the examples; installs nothing
# make demo       trains the example classifier and prints a benchmark report
# make test       all tests; make check runs the C ones alone, and installs nothing
# make lint       clang-format, clang-tidy, ruff and mypy
# make install    into PREFIX (/usr/local); see docs/installing.md
#
# BUILD=dir chooses the output folder, SANITIZE=address,undefined or =thread builds with
# sanitizers, MEDIA=no leaves the media libraries out, and WERROR=1 makes warnings errors.

BUILD ?= build
CFLAGS ?= -O2 -g
MEDIA ?= yes
PKG_CONFIG ?= pkg-config
OBJCOPY ?= objcopy
JOBS := -j$(shell nproc) --no-print-directory

found = $(shell $(PKG_CONFIG) --exists $(1) 2>/dev/null && echo $(1))
flags_of = $(shell $(PKG_CONFIG) $(1) $(2) 2>/dev/null)

REQUIRED := yaml-0.1 jansson zlib libxxhash libutf8proc
OPTIONAL := $(foreach name,numa libzstd liblz4 snappy libbrotlidec libpcre2-8 expat,$(call found,$(name)))
ifeq ($(MEDIA),yes)
OPTIONAL += $(foreach name,libjpeg spng libdeflate libwebp libgif sndfile,$(call found,$(name)))
endif
FEATURES := $(patsubst %,-DHAVE_%,$(shell echo $(OPTIONAL:lib%=%) | tr a-z- A-Z_))

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes \
            $(if $(findstring clang,$(shell command -v $(CC) >/dev/null && $(CC) --version)),,-Wno-format-truncation) \
            -Wvla -Wno-missing-field-initializers $(if $(WERROR),-Werror)
SANITIZER := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all \
             -fno-omit-frame-pointer)
PREPROCESS := -D_GNU_SOURCE -I. -Iinclude $(FEATURES) \
              $(call flags_of,--cflags,$(REQUIRED) $(OPTIONAL)) $(CPPFLAGS)
# No fused multiply-adds, so that each kernel and its plain C twin round alike.
COMPILE := -std=c11 -pthread -fPIC -fvisibility=hidden -ffp-contract=off $(WARNINGS) $(SANITIZER) \
           $(CFLAGS)
LINK := -pthread $(SANITIZER) $(CFLAGS) $(LDFLAGS)
LIBS := $(call flags_of,--libs,$(REQUIRED) $(OPTIONAL)) -ldl -lm

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
sources = $(sort $(shell find $(1) -name '*.c' 2>/dev/null))

SERVER_MAIN := loader/spawn/server_main.c
FFMPEG_SOURCES := $(call sources,transforms/video/module)
LIBRARY_OBJECTS := $(call objects,$(filter-out $(SERVER_MAIN) $(FFMPEG_SOURCES),\
                   $(call sources,base ipc workers pinmem engine storage datasets transforms loader)))
# All objects with their private symbols, for the tests and the fork server.
INTERNALS := $(BUILD)/obj/internals.a

.PHONY: all clean
.SECONDARY:
.DELETE_ON_ERROR:

all: $(BUILD)/lib/libstoker.so $(BUILD)/lib/libstoker.a $(BUILD)/libexec/stoker-server \
     $(BUILD)/bin/stoker

# Changes when the flags or the libraries found do, and so rebuilds everything.
$(BUILD)/flags: FORCE
	@mkdir -p $(@D)
	@$(PKG_CONFIG) --exists $(REQUIRED) || \
	    { echo "Libraries are missing; 'make demo' or 'make test' installs them." >&2; exit 1; }
	@echo '$(CC) $(PREPROCESS) $(COMPILE) $(LINK)' | cmp -s - $@ || \
	    echo '$(CC) $(PREPROCESS) $(COMPILE) $(LINK)' > $@
.PHONY: FORCE

define compile
@mkdir -p $(@D)
@echo "  CC    $<"
@$(CC) $(PREPROCESS) $(COMPILE) $(EXTRA_FLAGS) -MMD -MP -c $< -o $@
endef

$(BUILD)/obj/%.o: %.c $(BUILD)/flags
	$(compile)

# Links $@ from the objects and archives that it depends on.
define link
@mkdir -p $(@D)
@echo "  LINK  $@"
@$(CC) $(LINK) $(filter %.o,$^) $(filter %.a,$^) $(EXTRA_LIBS) $(LIBS) -o $@
endef

$(INTERNALS): $(LIBRARY_OBJECTS)
	@rm -f $@ && $(AR) rcs $@ $^

# Never unloaded, since a pin thread that waits for a stuck driver outlives its loader.
SHARED_FLAGS := -shared -Wl,-z,nodelete
$(BUILD)/lib/libstoker.so: private EXTRA_LIBS = $(SHARED_FLAGS)
$(BUILD)/lib/libstoker.so: $(LIBRARY_OBJECTS)
	$(link)

# One object whose private symbols are local, so that they cannot clash with a program's.
define archive_library
@mkdir -p $(@D)
@$(CC) -r -nostdlib $^ -o $(@D)/stoker.o
@$(OBJCOPY) --localize-hidden $(@D)/stoker.o
@rm -f $@ && $(AR) rcs $@ $(@D)/stoker.o && rm $(@D)/stoker.o
endef

$(BUILD)/lib/libstoker.a: $(LIBRARY_OBJECTS)
	$(archive_library)

# Where a program that links the static library looks for libexec/, if not beside itself.
PREFIX_FLAG := -DBUILT_PREFIX='"$(abspath $(BUILD))"'
$(call objects,base/system/server_path.c): private EXTRA_FLAGS = $(PREFIX_FLAG)

# It exports the public calls, so that a plugin finds them.
SERVER_FLAGS := -rdynamic
$(BUILD)/libexec/stoker-server: private EXTRA_LIBS = $(SERVER_FLAGS)
$(BUILD)/libexec/stoker-server: $(call objects,$(SERVER_MAIN)) $(LIBRARY_OBJECTS)
	$(link)

# For clients in a folder beside lib/. They depend on $(SHARED), and take EXTRA_LIBS from this.
SHARED := $(BUILD)/lib/libstoker.so
CLIENT_LIBS := -L$(BUILD)/lib -lstoker -Wl,-rpath,'$$ORIGIN/../lib'

CLI_OBJECTS := $(call objects,$(call sources,cli))

$(BUILD)/bin/stoker: private EXTRA_LIBS = $(CLIENT_LIBS)
$(BUILD)/bin/stoker: $(CLI_OBJECTS) $(SHARED)
	$(link)

clean:
	rm -rf $(BUILD)

include transforms/image/cache/rules.mk transforms/video/rules.mk
include $(sort $(wildcard */rules.mk test/*/rules.mk))
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
