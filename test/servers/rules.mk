# make servers   builds the store server (server.h), and installs MinIO if there is micromamba

STORE_SERVER := $(BUILD)/bin/store-server
MINIO_READY := $(if $(MINIO),,$(if $(shell command -v micromamba),build/minio/ready))

.PHONY: servers

$(STORE_SERVER): $(call objects,$(wildcard test/servers/*.c))
	$(link)

# Under a lock, since CI runs two builds side by side.
build/minio/ready:
	@mkdir -p build
	flock build/minio.lock sh -c 'test -e $@ || { rm -rf $(@D) && \
	    micromamba create --yes --quiet --prefix $(abspath $(@D)) --override-channels \
	    --channel conda-forge minio-server && touch $@; }'

servers: $(STORE_SERVER) $(MINIO_READY)

$(TEST_PROGRAMS): | $(STORE_SERVER)
check-oracles: servers
bench: $(STORE_SERVER)
