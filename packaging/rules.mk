# make install, make uninstall   PREFIX, DESTDIR and the folders below choose where
# make dist                      $(BUILD)/stoker-VERSION.tar.gz
# make check-install             builds that with clang, installs it, and uses it from C and C++
# make check-cross               builds for aarch64, and runs tests under qemu

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
LIBEXECDIR ?= $(PREFIX)/libexec
INCLUDEDIR ?= $(PREFIX)/include
MANDIR ?= $(PREFIX)/share/man
# What runs a cross-compiled program, as the man page is made from `stoker --help`.
EMULATOR ?=

VERSION := $(shell sed -n 's/^.define STOKER_VERSION "\(.*\)"/\1/p' include/stoker.h)
SONAME := libstoker.so.0
ARCHIVE := $(BUILD)/stoker-$(VERSION).tar.gz

quoted = '$(subst ','\'',$(1))'
c_string = $(call quoted,"$(subst ",\",$(subst \,\\,$(1)))")
path_from = $(shell realpath -sm --relative-to=$(call quoted,$(1)) $(call quoted,$(2)))
INSTALL_SETTINGS = $(foreach name,DESTDIR PREFIX BINDIR LIBDIR LIBEXECDIR INCLUDEDIR MANDIR \
                   VERSION SONAME,$(name)=$(call quoted,$($(name))))

# With what the libraries need in turn, if that is all there: Debian's libsndfile names more than it
# brings.
ALL_LIBS = $(call flags_of,--static --libs,$(REQUIRED) $(OPTIONAL)) -ldl -lm
STATIC_LIBS = $(if $(shell $(CC) $(LDFLAGS) -shared -xc /dev/null $(ALL_LIBS) -o /dev/null \
              2>/dev/null && echo links),$(ALL_LIBS),$(LIBS))

.PHONY: install uninstall dist check-install check-cross

# What knows its own place is linked again, in a folder that is thrown away. So no path of the build
# gets installed, and `sudo make install` after `make` leaves nothing of root's in $(BUILD).
install: $(BUILD)/bin/stoker $(BUILD)/libexec/stoker-server $(FFMPEG_MODULE)
	@stage=$$(mktemp -d) && trap 'rm -rf "$$stage"' EXIT && \
	    $(MAKE) -s --no-print-directory STAGE="$$stage" staged >/dev/null && \
	    $(if $(FFMPEG_MODULE),cp $(BUILD)/libexec/stoker-ffmpeg-*.so "$$stage" &&) \
	    $(INSTALL_SETTINGS) LIBS='$(LIBS)' STATIC_LIBS='$(STATIC_LIBS)' packaging/install "$$stage"

uninstall:
	@$(INSTALL_SETTINGS) packaging/install --undo

ifeq ($(MAKECMDGOALS),staged)
STAGED_OBJECTS := $(filter-out %/server_path.o,$(LIBRARY_OBJECTS)) $(STAGE)/server_path.o

.PHONY: staged
staged: $(addprefix $(STAGE)/,libstoker.so libstoker.a stoker stoker-server stoker.1)

$(STAGE)/server_path.o: base/system/server_path.c
	$(CC) $(PREPROCESS) $(COMPILE) -DBUILT_SERVER=$(call c_string,$(LIBEXECDIR)/stoker-server) \
	    -DSERVER_FROM_LIBDIR=$(call c_string,$(call path_from,$(LIBDIR),$(LIBEXECDIR))/stoker-server) \
	    -c $< -o $@

$(STAGE)/libstoker.so: private EXTRA_LIBS = $(SHARED_FLAGS) -Wl,-soname,$(SONAME)
$(STAGE)/libstoker.so: $(STAGED_OBJECTS)
	$(link)

$(STAGE)/libstoker.a: $(STAGED_OBJECTS)
	$(archive_library)

$(STAGE)/stoker-server: private EXTRA_LIBS = $(SERVER_FLAGS)
$(STAGE)/stoker-server: $(call objects,$(SERVER_MAIN)) $(STAGED_OBJECTS)
	$(link)

$(STAGE)/stoker: private EXTRA_LIBS = $(STAGE)/libstoker.so \
    -Xlinker -rpath=$(call quoted,$$ORIGIN/$(call path_from,$(BINDIR),$(LIBDIR)))
$(STAGE)/stoker: $(CLI_OBJECTS) $(STAGE)/libstoker.so
	$(link)

$(STAGE)/stoker.1: $(BUILD)/bin/stoker
	if help=$$($(EMULATOR) $< --help); then \
	    printf '%s\n' "$$help" | awk -v version=$(VERSION) -f packaging/man.awk >$@; \
	else echo "The man page is left out: set EMULATOR to a command that runs $<." >&2; fi
endif

dist:
	@mkdir -p $(BUILD)
	@packaging/dist stoker-$(VERSION) $(ARCHIVE)

check-install: dist
	@scripts/packages packaging video
	@packaging/check/run $(ARCHIVE) $(VERSION)

CROSS := aarch64-linux-gnu
CROSS_BUILD := build/aarch64
SYSROOT := $(abspath $(CROSS_BUILD))/sysroot
CROSS_EMULATOR := qemu-aarch64 -L $(SYSROOT)
# Those two mostly run other libraries' code, which is slow under qemu.
CROSS_TESTS = $(filter-out %_decoders.c %_audio.c,$(filter test/transforms/%,$(ALL_TEST_SOURCES)))

$(SYSROOT)/ready: scripts/packages
	@rm -rf $(SYSROOT)
	@scripts/fetch-sysroot $(SYSROOT) arm64 $$(scripts/packages --list libraries) check
	@touch $@

# The kept loaders show that a state from x86-64 gives the same batches there.
check-cross:
	@scripts/packages test cross
	@$(MAKE) --no-print-directory $(SYSROOT)/ready
	@PKG_CONFIG_SYSROOT_DIR=$(SYSROOT) PKG_CONFIG_PATH= \
	    PKG_CONFIG_LIBDIR=$(SYSROOT)/usr/lib/$(CROSS)/pkgconfig:$(SYSROOT)/usr/share/pkgconfig \
	    $(MAKE) --no-print-directory BUILD=$(CROSS_BUILD) CC='$(CROSS)-gcc --sysroot=$(SYSROOT)' \
	    AR=$(CROSS)-ar OBJCOPY=$(CROSS)-objcopy NVCC= CFLAGS=-O0 EMULATOR='$(CROSS_EMULATOR)' \
	    LDFLAGS='-L$(SYSROOT)/usr/lib/$(CROSS)' CK_TIMEOUT_MULTIPLIER=20 \
	    all $(CROSS_TESTS:%.c=$(CROSS_BUILD)/%.run)
	@$(COMPATIBILITY) check $(CROSS_BUILD) --emulator '$(CROSS_EMULATOR)'
