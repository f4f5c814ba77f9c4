# A package outside ksgmi that calls it from Cython. See docs/embedding.md.
project('consumer', 'c', 'cython')

import('python').find_installation().extension_module(
  'consumer', 'consumer.pyx',
  dependencies: dependency('openmp', required: false),
)
