format: 1

newest-known: {cupy: "14.2"}

frameworks:
  - name: cupy
    title: CuPy
    packages: [cupy-core, cupy, cupy-cuda*]
    installs:
      - {ecosystem: pip, majors: ">=12", how: 'run `pip install --upgrade "cupy-cuda{major}x[ctk]"`, with no other CuPy installed'}
      - {ecosystem: conda, how: "run `conda install -c conda-forge cupy cuda-version={major}`"}
    backends: [cupy/cuda/cub.*.so]
    cuda-marker: '^cupy-cuda(1\d)'
    probe: cupy
    # It imports these only for whoever has installed their libraries.
    alternatives:
      - files: [cupy_backends/cuda/libs/*cutensor*.so, cupy_backends/cuda/libs/*nccl*.so,
                cupy_backends/cuda/libs/*cudnn*.so, cupy_backends/cuda/libs/*cusparselt*.so]
    # Before 13.3 it brought its own copies.
    tools:
      - name: cuda_fp16.h
        path: include/cuda_fp16.h
        read-by: NVRTC
        versions: ">=13.3"
        cuda: ">=12"
        packages: {pip: nvidia-cuda-runtime}
        ecosystems: [pip, conda]
    tool-roots:
      - {path: nvidia/cu13, relative-to: site-packages}
      - {path: nvidia/cuda_runtime, relative-to: site-packages}
      - {path: targets/x86_64-linux, relative-to: prefix}
      - {path: targets/sbsa-linux, relative-to: prefix}
      - {path: targets/ppc64le-linux, relative-to: prefix}
      - {path: ., relative-to: prefix}
    # cupy-core only constrains its libraries. Bringing them is all that cupy is for.
    usual-builds:
      - ecosystem: conda
        packages: cupy
        versions: ">=13"
        always: true
        libraries: [libcublas, libcufft, libcurand, libcusolver, libcusparse, libnvrtc]
      - {ecosystem: conda, packages: cupy, versions: ">=13.3", always: true, tools: cuda_fp16.h}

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
      by-release: true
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
    installed-fix:
      conda: run `conda install --force-reinstall {self}`, or else `conda update {self}`
      pip: run `pip install --force-reinstall --no-deps {self}`
    explains: [metadata-mismatch]
    recipe-line: ['compiler\(.cuda.\)']
    explanation: |
      CuPy's build leaves out a module whose headers it does not find, and still succeeds. Its
      precompiled GPU code is in `cupy/cuda/cub`; the rest is compiled with NVRTC at run time.

      To confirm: `python -c "import cupy; cupy.show_config()"`.
