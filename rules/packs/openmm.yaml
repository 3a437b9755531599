format: 1

frameworks:
  - name: openmm
    title: OpenMM
    packages: openmm
    # It compiles every kernel with NVRTC, and falls back to the CPU if this plugin does not load.
    backends: [lib/plugins/libOpenMMCUDA.so, lib/libOpenMMCUDA.so]
    compiles: true
