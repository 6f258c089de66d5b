# This build of the package carries PyTorch's tests under info/test. Later builds leave them out.
dependencies:
  - pytorch=2.8.0=cpu_generic_py311_h63106fc_0
  - dill=0.4.1
  - numpy=2.4.6
  - pip
  - psutil=7.2.2
  - pytest=9.1.1
