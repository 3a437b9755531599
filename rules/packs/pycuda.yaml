format: 1

frameworks:
  - name: pycuda
    title: PyCUDA
    packages: pycuda
    backends: pycuda/_driver.*so
    compiles: true
    # SourceModule and gpuarray run it. Code that only loads cubins does without.
    tools:
      - {name: nvcc, path: bin/nvcc, program: true, optional: true, ecosystems: conda, packages: {conda: cuda-nvcc}}
    usual-builds:
      - {ecosystem: conda, packages: pycuda, tools: nvcc, always: true}
