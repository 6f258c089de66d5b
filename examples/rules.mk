# Each examples/*.c is a program in $(BUILD)/bin.

EXAMPLES := $(patsubst examples/%.c,$(BUILD)/bin/%,$(wildcard examples/*.c))
DEMO := $(BUILD)/demo

all: $(EXAMPLES)

$(EXAMPLES): private EXTRA_LIBS = $(CLIENT_LIBS)
$(EXAMPLES): $(BUILD)/bin/%: $(BUILD)/obj/examples/%.o $(SHARED)
	$(link)

$(DEMO)/draw_shapes: $(call objects,examples/demo/draw_shapes.c)
	$(link)

$(DEMO)/shapes.yaml: examples/demo/shapes.yaml $(DEMO)/draw_shapes
	$(DEMO)/draw_shapes $(DEMO)/shapes
	@cp $< $@

.PHONY: demo run-demo

# A make of its own, which finds the libraries that were just installed.
demo:
	@scripts/packages build
	@$(MAKE) $(JOBS) run-demo

run-demo: all $(DEMO)/shapes.yaml
	$(BUILD)/bin/classifier $(DEMO)/shapes.yaml cache_dir=$(DEMO)/cache
	$(BUILD)/bin/stoker bench $(DEMO)/shapes.yaml cache_dir=$(DEMO)/cache --seconds 2

include $(wildcard examples/*/rules.mk)
