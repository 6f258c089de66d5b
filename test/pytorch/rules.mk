# make check-pytorch   runs PyTorch's own test_dataloader.py on stoker.torch.DataLoader; needs
#                      micromamba. ONLY_PYTORCH='an expression for pytest -k' narrows it.
# make check-torchdata runs torchdata's own tests on stoker.torch.StatefulDataLoader, likewise

PYTORCH_ENV := build/pytorch-env
PYTORCH_TESTS := build/pytorch-tests
TORCHDATA_TESTS := build/torchdata-tests
TORCHDATA_FILES := test_state_dict.py test_sampler.py

.PHONY: check-pytorch check-torchdata

$(PYTORCH_ENV)/ready: test/pytorch/environment.yml
	rm -rf $(@D) $(@D)-packages
	CONDA_PKGS_DIRS=$(abspath $(@D))-packages micromamba create --yes --quiet \
	    --prefix $(abspath $(@D)) --override-channels --channel conda-forge --file $<
	$(@D)/bin/pip install --quiet --root-user-action ignore expecttest==0.3.0
	@touch $@

# The file is changed, and not torch, since the tests start new interpreters that import it again.
$(PYTORCH_TESTS)/test_dataloader.py: test/pytorch/use_stoker.sed $(PYTORCH_ENV)/ready
	@mkdir -p $(@D)
	@sed -f $< "$$(find $(PYTORCH_ENV)-packages -path '*/pytorch-*/info/test/test/$(@F)')" >$@

check-pytorch: $(PYTORCH_TESTS)/test_dataloader.py python
	@cp test/pytorch/pytorch_conftest.py $(PYTORCH_TESTS)/conftest.py
	@cp test/pytorch/quick_spawn.py $(PYTORCH_TESTS)
	@PYTHONPATH=$(abspath python) PYTHONDONTWRITEBYTECODE= $(PYTORCH_ENV)/bin/python -m pytest -q \
	    -p no:cacheprovider --disable-warnings -k '$(ONLY_PYTORCH)' $<

$(TORCHDATA_TESTS)/%.py: test/pytorch/use_stateful.sed $(PYTORCH_ENV)/ready
	@mkdir -p $(@D)
	@sed -f $< "$$(find $(PYTORCH_ENV)-packages -path '*/info/test/test/stateful_dataloader/$(@F)')" >$@

check-torchdata: $(TORCHDATA_FILES:%=$(TORCHDATA_TESTS)/%) python
	@PYTHONPATH=$(abspath python) PYTHONDONTWRITEBYTECODE= $(PYTORCH_ENV)/bin/python -m pytest -q \
	    -p no:cacheprovider --disable-warnings -k '$(ONLY_PYTORCH)' $(filter %.py,$^) \
	    test/pytorch/test_against_torchdata.py
