format: 1

frameworks:
  - name: cupy
    packages: [cupy-core, cupy, cupy-cuda*]
    backends: [cupy/cuda/cub.*.so]
    cuda-marker: '^cupy-cuda(1\d)'

# CuPy compiles nearly every kernel when it is first used.
opens:
  - by: nvrtc.cpython-*.so
    libraries: [libnvrtc]
    need: required

rules:
  - id: cupy-backend-missing
    severity: error
    summary: CuPy lacks the extensions that hold its GPU code and its CUDA bindings.
    when: {packages: [cupy-core, cupy-cuda*], versions: ">=13"}
    check: required-files
    with:
      files:
        - {path: cupy/cuda/cub.*.so, holds-gpu-code: true}
        - {path: cupy_backends/cuda/api/runtime.*.so}
        - {path: cupy_backends/cuda/api/driver.*.so}
        - {path: cupy_backends/cuda/libs/nvrtc.*.so}
        - {path: cupy_backends/cuda/libs/cublas.*.so}
        - {path: cupy_backends/cuda/libs/cusolver.*.so}
        - {path: cupy_backends/cuda/libs/cusparse.*.so}
        - {path: cupy/cuda/cufft.*.so}
    message: "{subject} has no usable GPU backend: {problem}"
    fix: build with the CUDA compiler and headers in reach, and check that setup.py lists each module as "Yes"
    explains: [metadata-mismatch]
    recipe-line: ['compiler\(.cuda.\)']
    explanation: |
      CuPy's build leaves out a module whose headers it does not find, and still succeeds. Its
      precompiled GPU code is in `cupy/cuda/cub`; the rest is compiled with NVRTC at run time.

      To confirm: `python -c "import cupy; cupy.show_config()"`.
