# NVIDIA's libraries: their names under each CUDA major, and who packages them.
# A pip name gets "-cu12" and the like where the wheel has it.
format: 1

# Before raising it, bring up to date: the sonames below, conda-packages.yaml, gpu-arch-missing and
# first-for-cuda in ../cuda.yaml, oldest-gpu and oldest-driver in ../host.yaml, and each
# framework's tool-roots.
newest-known: {cuda: "13.5"}

cuda-libraries:
  - {title: the CUDA driver, stems: libcuda, driver: true, stub-status: 34, suffixes: 1, always-versioned: true}
  - {title: NVML, stems: libnvidia-ml, stub: nvml, driver: true, stub-status: 9, suffixes: 1, always-versioned: true}
  - title: the GPU driver
    stems: [libnvidia-*, libnvcuvid, libnvoptix, libcudadebugger,
            # Its helpers under WSL, and on Tegra.
            libdxcore, libnvdxgdmal, libnvrm_*, libnvos, libnvsci*, libnvsocsys, libnvtegrahv, libnvcucompat,
            libnvdla_*]
    driver: true
  - title: the CUDA runtime
    stems: libcudart
    sonames: {10: 10, 11: 11, 12: 12, 13: 13}
    soname-minors: &minors {11: [0, 1, 2, 3, 4, 5, 6, 7, 8]}  # Such as libcupti.so.11.8.
    always-versioned: true
    version-getter: cuda_runtime
    version-scale: 1000
    version-minor-scale: 10
    packages: {pip: nvidia-cuda-runtime, nix: cuda_cudart}
  - title: cuBLAS
    stems: [libcublas, libcublasLt, libnvblas]
    telltale: cublasCreate_v2
    sonames: {10: 10, 11: 11, 12: 12, 13: 13}
    soname-minors: *minors
    version-getter: cublas
    version-scale: 10000
    packages: {pip: nvidia-cublas, nix: libcublas}
  - title: cuFFT
    stems: [libcufft, libcufftw]
    telltale: cufftDestroy
    sonames: {10: 10, 11: 10, 12: 11, 13: 12}
    soname-minors: *minors
    version-getter: cufft
    version-scale: 1000
    packages: {pip: nvidia-cufft, nix: libcufft}
  - title: cuSOLVER
    stems: [libcusolver, libcusolverMg]
    telltale: cusolverDnCreate
    sonames: {11: 11, 12: 11, 13: 12}
    soname-minors: *minors
    version-getter: cusolver
    version-scale: 1000
    packages: {pip: nvidia-cusolver, nix: libcusolver}
  - title: cuSPARSE
    stems: libcusparse
    telltale: cusparseCreate
    sonames: {10: 10, 11: 11, 12: 12, 13: 12}
    soname-minors: *minors
    version-getter: cusparse
    version-scale: 1000
    packages: {pip: nvidia-cusparse, nix: libcusparse}
  - title: cuRAND
    stems: libcurand
    telltale: curandCreateGenerator
    suffixes: 10
    packages: {pip: nvidia-curand, nix: libcurand}
  - title: CUPTI
    stems: libcupti
    sonames: {10: 10, 11: 11, 12: 12, 13: 13}
    soname-minors: *minors
    version-getter: cupti
    version-needs-driver: true
    packages: {pip: nvidia-cuda-cupti, nix: cuda_cupti}
  - title: cuDNN
    stems: [libcudnn, libcudnn_*]
    telltale: cudnnCreate
    suffixes: [9, 8]
    version-getter: cudnn
    version-scale: 10000
    not-older-than-built: true
    packages: {pip: nvidia-cudnn, nix: cudnn}
  - title: NCCL
    stems: libnccl
    telltale: ncclCommDestroy
    need: several-gpus
    suffixes: 2
    packages: {pip: nvidia-nccl, nix: nccl}
  - title: nvJitLink
    stems: libnvJitLink
    stub: nvjitlink
    need: optional
    always-versioned: true
    sonames: {12: 12, 13: 13}
    packages: {pip: nvidia-nvjitlink, nix: libnvjitlink}
  - title: NVRTC
    stems: [libnvrtc, libnvrtc-builtins]
    telltale: nvrtcCreateProgram
    need: optional
    needed-in: nix
    sonames: {10: 10, 11: 11, 12: 12, 13: 13}
    soname-minors: *minors
    always-versioned: true
    packages: {pip: nvidia-cuda-nvrtc, nix: cuda_nvrtc}
  - title: NVSHMEM
    stems: libnvshmem_host
    stub: nvshmem
    need: optional
    suffixes: 3
    always-versioned: true
    packages: {pip: nvidia-nvshmem, nix: libnvshmem}
  - {title: the PTX compiler, stems: libnvptxcompiler_static, telltale: nvPTXCompilerCreate}
  - {title: NVTX, stems: [libnvToolsExt, libnvtx3interop], suffixes: 1, packages: {pip: nvidia-nvtx, nix: cuda_nvtx}}
  - {title: cuFile, stems: [libcufile, libcufile_rdma], suffixes: 0, packages: {pip: nvidia-cufile, nix: libcufile}}
  - {title: cuSPARSELt, stems: libcusparseLt, suffixes: 0, packages: {pip: nvidia-cusparselt, nix: libcusparse_lt}}
  - {title: cuTENSOR, stems: libcutensor*, suffixes: [2, 1], packages: {pip: cutensor, nix: libcutensor}}
  - {title: cuDSS, stems: libcudss, suffixes: 0, packages: {pip: nvidia-cudss, nix: libcudss}}
  - {title: NPP, stems: libnpp*, sonames: {11: 11, 12: 12, 13: 13}, soname-minors: *minors, packages: {pip: nvidia-npp, nix: libnpp}}
  - {title: nvJPEG, stems: libnvjpeg, sonames: {11: 11, 12: 12, 13: 13}, soname-minors: *minors, packages: {pip: nvidia-nvjpeg, nix: libnvjpeg}}

# cuDNN is a front over parts, whose names differ by release and stand in its strings.
opens:
  - by: [libcudnn.so.*, libcudnn_graph.so.*]
    mentions: libcudnn_*.so*
  - by: [libcudnn_adv.so.*, libcudnn_engines_precompiled.so.*]
    libraries: [libcublasLt]
  - by: libcudnn_graph.so.*
    libraries: [libnvrtc]
  # NVRTC compiles nothing without this.
  - {by: libnvrtc.so.*, mentions: libnvrtc-builtins.so.*, need: required}

vendor-packages:
  ["nvidia-*", "cuda-*", "cudatoolkit*", "cudnn*", nccl, "cutensor*", "cusparselt*", "nsight-*", "gds-tools",
   "libnv*", "libnpp*", "libcublas*", "libcudnn*", "libcudss*", "libcufft*", "libcufile*", "libcurand*",
   "libcusolver*", "libcusparse*"]
library-finders: cuda-pathfinder
library-collections: cuda-toolkit
