# These builds carry their projects' tests under info/test. Later builds of PyTorch leave them out.
dependencies:
  - pytorch=2.8.0=cpu_generic_py311_h63106fc_0
  - torchdata=0.11.0=py311h614b74b_1
  - dill=0.4.1
  - numpy=2.4.6
  - parameterized=0.9.0
  - pip
  - psutil=7.2.2
  - pytest=9.1.1
