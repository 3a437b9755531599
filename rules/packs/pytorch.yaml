format: 1

newest-known: {pytorch: "2.16"}

frameworks:
  - name: pytorch
    title: PyTorch
    packages: [pytorch, libtorch, torch]
    installs:
      - {ecosystem: pip, majors: ">=13", how: "run `pip install --force-reinstall torch`"}
      - {ecosystem: pip, majors: "==12", how: 'run `pip install --force-reinstall "torch<2.11"`, for CUDA 12'}
      - {ecosystem: conda, how: "run `conda install -c conda-forge pytorch-gpu cuda-version={major}`"}
      - {ecosystem: nix, how: use torchWithCuda}
      - {ecosystem: nix, platform: rocm, how: use torchWithRocm}
    backends: [lib/libtorch_cuda.so, torch/lib/libtorch_cuda.so, lib/libtorch_hip.so, torch/lib/libtorch_hip.so]
    own-libraries: [libtorch*.so, libc10*.so, libcaffe2_nvrtc.so, libshm.so]
    usual-builds:
      - ecosystem: conda
        packages: libtorch
        libraries: [libcudart, libcublas, libcufft, libcurand, libcusolver, libcusparse, libcudnn]
    # Its stable C interface.
    own-symbols: ["aoti_torch_*", "torch_*"]
    preloads:
      - {paths: torch/lib/libtorch_global_deps.so, global: true}
    core: torch/_C.*so
    probe: pytorch

opens:
  - by: libtorch_cuda.so
    mentions: [libtorch_cuda_linalg.so, libcaffe2_nvrtc.so]

rules:
  - id: pytorch-backend-missing
    severity: error
    summary: A CUDA build of PyTorch has no libtorch_cuda.so with GPU code.
    when: {framework: pytorch, cuda: true}
    check: required-files
    decides: expect
    with:
      by-release: true
      files:
        - {path: [lib/libtorch_cuda.so, torch/lib/libtorch_cuda.so], holds-gpu-code: true, from: libtorch}
        - {path: [lib/libc10_cuda.so, torch/lib/libc10_cuda.so], from: libtorch}
        - {path: [lib/libcaffe2_nvrtc.so, torch/lib/libcaffe2_nvrtc.so], from: libtorch}
    message: "{subject} is a CUDA build without a usable GPU backend: {problem}"
    fix:
      nix: use torchWithCuda, and check that USE_CUDA reaches CMake
      any: build with USE_CUDA=1, and check that CMake's summary says so; it turns off if CUDA is not found
    installed-fix:
      conda: run `conda install --force-reinstall {self}`, or else `conda update {self}`
      pip: run `pip install --force-reinstall --no-deps {self}`
    explains: [library-missing, metadata-mismatch]
    recipe-line: ['USE_CUDA=', 'compiler\(.cuda.\)']
    explanation: |
      PyTorch's GPU kernels are in `libtorch_cuda.so`, which conda-forge ships in `libtorch`. It
      opens `libcaffe2_nvrtc.so` and `libtorch_cuda_linalg.so` when they are first needed.

      To confirm: `python -c "import torch; print(torch.version.cuda, torch._C._cuda_getArchFlags())"`.
