# Who provides what on conda-forge, for checking an archive without --solve.
# A name without a slash is a file in lib/. `depends` lists what any version of a package may
# bring, so that a library is only called missing when no version would provide it. `exports` is the
# run dependency that comes of being built against it.
format: 1

conda-packages:
  # CUDA 12 and later. Only the -dev packages own the bare names.
  cuda-version: {}
  cuda-pathfinder: {depends: python}
  cupy-core: {depends: [python, cuda-pathfinder, libgcc, libstdcxx]}
  cuda-cudart: {files: libcudart.so.*, cuda: ">=12", depends: [libgcc, libstdcxx]}
  cuda-cudart-dev: {files: [libcudart.so, include/cuda_fp16.h, include/cuda.h], cuda: ">=12", depends: cuda-cudart, exports: cuda-cudart}
  cuda-cudart-dev_linux-64: &headers {files: [include/cuda_fp16.h, include/cuda.h], cuda: ">=12"}
  cuda-cudart-dev_linux-aarch64: *headers
  cuda-cudart-dev_linux-ppc64le: *headers
  cuda-cupti: {files: libcupti.so.*, cuda: ">=12", depends: [libgcc, libstdcxx]}
  cuda-cupti-dev: {files: [libcupti.so, libnvperf_*.so], cuda: ">=12", depends: cuda-cupti, exports: cuda-cupti, exports-with: ">=12.4"}
  cuda-nvrtc: {files: libnvrtc*.so.*, cuda: ">=12", depends: [libgcc, libstdcxx]}
  cuda-nvrtc-dev: {files: libnvrtc*.so, cuda: ">=12", depends: cuda-nvrtc, exports: cuda-nvrtc}
  cuda-nvtx: {files: [libnvToolsExt.so.*, libnvtx3interop.so.*], cuda: ">=12"}
  cuda-nvtx-dev: {files: [libnvToolsExt.so, libnvtx3interop.so], cuda: ">=12", depends: cuda-nvtx, exports: cuda-nvtx}
  libcublas: {files: [libcublas.so.*, libcublasLt.so.*, libnvblas.so.*], cuda: ">=12", depends: cuda-nvrtc}
  libcublas-dev: {files: [libcublas.so, libcublasLt.so, libnvblas.so], cuda: ">=12", depends: libcublas, exports: libcublas}
  libcufft: {files: [libcufft.so.*, libcufftw.so.*], cuda: ">=12", depends: [libgcc, libstdcxx]}
  libcufft-dev: {files: [libcufft.so, libcufftw.so], cuda: ">=12", depends: libcufft, exports: libcufft}
  libcurand: {files: libcurand.so.*, cuda: ">=12", depends: [libgcc, libstdcxx]}
  libcurand-dev: {files: libcurand.so, cuda: ">=12", depends: libcurand, exports: libcurand}
  libcusolver: {files: libcusolver*.so.*, cuda: ">=12", depends: [libcublas, libcusparse, libnvjitlink]}
  libcusolver-dev: {files: libcusolver*.so, cuda: ">=12", depends: libcusolver, exports: libcusolver}
  libcusparse: {files: libcusparse.so.*, cuda: ">=12", depends: libnvjitlink}
  libcusparse-dev: {files: libcusparse.so, cuda: ">=12", depends: libcusparse, exports: libcusparse}
  libnvjitlink: {files: libnvJitLink.so.*, depends: [libgcc, libstdcxx]}
  libnvjitlink-dev: {files: libnvJitLink.so, depends: libnvjitlink, exports: libnvjitlink}
  libcufile: {files: libcufile*.so.*, depends: [libgcc, libstdcxx, rdma-core]}
  libcufile-dev: {files: libcufile*.so, depends: libcufile, exports: libcufile}
  libnpp: {files: libnpp*.so.*, cuda: ">=12"}
  libnpp-dev: {files: libnpp*.so, cuda: ">=12", depends: libnpp, exports: libnpp}
  libnvjpeg: {files: libnvjpeg.so.*, cuda: ">=12"}
  libnvjpeg-dev: {files: libnvjpeg.so, cuda: ">=12", depends: [libnvjpeg, cuda-cudart-dev], exports: libnvjpeg}
  cuda-nvcc-tools: {files: [bin/ptxas, nvvm/libdevice/libdevice.10.bc], cuda: ">=12", depends: cuda-nvvm-tools}
  cuda-nvvm-tools: {files: nvvm/libdevice/libdevice.10.bc, cuda: ">=12"}
  cuda-nvcc-impl: {depends: [cuda-nvcc-tools, cuda-cudart-dev]}
  cuda-nvcc: {files: bin/nvcc, cuda: ">=12", depends: [cuda-nvcc-impl, gcc_linux-64]}
  cuda-nvcc_linux-64: &nvcc {depends: cuda-nvcc-impl, exports: cuda-version, exports-strongly: true}
  cuda-nvcc_linux-aarch64: *nvcc
  cuda-nvcc_linux-ppc64le: *nvcc
  # Headers, link-time stubs and static libraries.
  cuda-cccl: {}
  cuda-driver-dev: {}
  cuda-nvml-dev: {}
  cuda-profiler-api: {}
  cuda-cudart-static: {}
  cuda-compiler: {depends: cuda-nvcc}
  cuda-libraries:
    depends: [cuda-cudart, cuda-nvrtc, libcufft, libcufile, libcurand, libcusolver, libnpp, libnvjpeg]
  cuda-libraries-dev:
    depends:
      [cuda-cudart-dev, cuda-nvrtc-dev, libcublas-dev, libcufft-dev, libcufile-dev, libcurand-dev,
       libcusolver-dev, libcusparse-dev, libnpp-dev, libnvjitlink-dev, libnvjpeg-dev]
  cuda-runtime: {depends: cuda-libraries}
  cuda-toolkit: {depends: [cuda-compiler, cuda-libraries-dev, cuda-cupti-dev, cuda-nvtx]}
  cuda: {depends: cuda-toolkit}

  # CUDA 11 and earlier. It has no ptxas, and its libdevice is not where XLA looks.
  cudatoolkit:
    cuda: "<12"
    files:
      [libcudart.so*, libcublas*.so*, libnvblas.so*, libcufft*.so*, libcurand.so*, libcusolver*.so*,
       libcusparse.so*, libcupti.so*, libnvrtc*.so*, libnvToolsExt.so*, libnpp*.so*, libnvjpeg.so*]
    depends: [libgcc, libstdcxx]

  nvcc_linux-64: &old-nvcc {exports: cudatoolkit, exports-strongly: true}
  nvcc_linux-aarch64: *old-nvcc
  nvcc_linux-ppc64le: *old-nvcc

  # Older cudnn packages hold everything; newer ones bring libcudnn-dev.
  cudnn: {depends: libcudnn-dev, files: libcudnn*.so*, exports: cudnn}
  libcudnn: {files: libcudnn*.so.*, depends: [libcublas, libzlib]}
  libcudnn-dev: {files: libcudnn*.so, depends: libcudnn, exports: libcudnn}
  nccl: {files: libnccl.so*, depends: [libgcc, libstdcxx], exports: nccl}
  libnvshmem3: {files: libnvshmem_host.so.*, depends: [cuda-cudart, nccl]}
  cusparselt: {files: libcusparseLt.so*}
  cutensor: {files: libcutensor*.so*, depends: libcublas, exports: cutensor}
  libcudss: {files: libcudss*.so.*, depends: libcublas}
  libcudss-dev: {files: libcudss*.so, depends: libcudss, exports: libcudss}
  libnvshmem-dev: {files: libnvshmem_host.so, depends: libnvshmem3, exports: libnvshmem3}

  # AMD's runtime, which CUDA packages link for an optional plugin.
  hip-runtime-amd: {files: [libamdhip64.so*, libhiprtc*.so*]}

  # Compiler runtimes.
  libgcc: {files: [libgcc_s.so*, libatomic.so*, libquadmath.so*, libitm.so*], depends: _openmp_mutex}
  libgcc-ng: {depends: libgcc}
  libstdcxx: {files: libstdc++.so*, depends: libgcc}
  libstdcxx-ng: {depends: libstdcxx}
  _openmp_mutex: {files: libgomp.so.1, depends: libgomp}
  libgomp: {files: libgomp.so*}
  llvm-openmp: {files: [libomp.so, libiomp5.so], depends: libzlib}
  libgfortran5: {files: libgfortran.so.5, depends: libgcc}
  libgfortran: {depends: libgfortran5}
  libgfortran-ng: {depends: libgfortran}

  # What jaxlib and its neighbours depend on.
  libzlib: {files: libz.so.*, depends: libgcc}
  zlib: {files: libz.so, depends: libzlib, exports: libzlib}
  openssl: {files: [libssl.so*, libcrypto.so*], depends: libgcc, exports: openssl}
  libabseil: {files: libabsl_*.so*, depends: libstdcxx, exports: libabseil}
  abseil-cpp: {depends: libabseil}
  libprotobuf: {files: [libprotobuf*.so*, libprotoc.so*, libutf8_*.so*], depends: [libabseil, libzlib], exports: libprotobuf}
  libgrpc:
    files: [libgrpc*.so*, libgpr.so*, libupb*.so*, libaddress_sorting.so*, libutf8_range_lib.so*]
    depends: [libprotobuf, re2, c-ares, openssl]
  grpc-cpp: {depends: libgrpc}
  c-ares: {files: libcares.so*, depends: libgcc, exports: c-ares}
  libre2-11: {files: libre2.so.*, depends: libabseil}
  re2: {files: libre2.so, depends: libre2-11}
  flatbuffers: {files: libflatbuffers.so*, depends: libstdcxx, exports: flatbuffers}
  onednn: {files: libdnnl.so*, depends: libstdcxx, exports: onednn}
  onednn-cpu-threadpool: {depends: onednn}
  libblas: {files: libblas.so*, depends: libgfortran}
  libcblas: {files: libcblas.so*, depends: libblas}
  liblapack: {files: liblapack.so*, depends: libblas}
  numpy: {depends: [python, libcblas, liblapack, libstdcxx]}
  scipy: {depends: [numpy, libgfortran]}
  ml_dtypes: {depends: numpy}
  importlib-metadata: {depends: python}
  python-flatbuffers: {depends: python}
  absl-py: {depends: python}
  python_abi: {depends: python}
  python: {depends: [libzlib, openssl, libgcc]}

# Packages that the table does not describe, and that may bring CUDA libraries or hold GPU code.
gpu-packages:
  ["cuda*", "libcu[!rp]*", "libcu[rp][!ls]*", "libnv*", "nvidia-*", "*-cuda", "*-cuda-*", "*-gpu", "pytorch*", torch, jaxlib,
   libtorch, "tensorflow*", "libtensorflow*", jax, "cupy*", "*magma*", triton, "*rmm", "*raft*", "*faiss*"]
gpu-builds: ["*cuda*", "*gpu*"]
# Common packages that hold no GPU code, with their libraries. Depending on one, or linking it,
# never explains why a CUDA build has none of its own.
cpu-packages:
  "*openblas": libopenblas*
  "mkl*": libmkl_*
  "blis": libblis*
  "blas*": []
  "liblapacke": liblapacke*
  "tbb*": libtbb*
  "intel-openmp": libiomp5*
  "libhwloc": libhwloc*
  "mpi": []
  "openmpi": [libmpi*, libopen-pal*, libopen-rte*]
  "mpich": libmpi*
  "ucx": libuc[mpst].so*
  "rdma-core": [libibverbs*, librdmacm*, libmlx5*]
  "libnuma": libnuma*
  "libevent": libevent*
  "libnl": libnl-*
  "libpmix": libpmix*
  "fftw": libfftw3*
  "gsl": libgsl*
  "gmp": libgmp*
  "mpfr": libmpfr*
  "sleef": libsleef*
  "metis": libmetis*
  "hdf5": libhdf5*
  "libnetcdf": libnetcdf*
  "libboost*": libboost_*
  "boost*": libboost_*
  "fmt": libfmt*
  "spdlog": libspdlog*
  "glog": libglog*
  "gflags": libgflags*
  "yaml*": libyaml*
  "libuv": libuv.so*
  "libcurl": libcurl*
  "libsqlite": libsqlite3*
  "libxml2*": libxml2*
  "libexpat": libexpat*
  "libffi": libffi*
  "libuuid": libuuid*
  "libiconv": [libiconv*, libcharset*]
  "libxcrypt": libcrypt.so*
  "icu": libicu*
  "zstd": libzstd*
  "lz4-c": liblz4*
  "bzip2": libbz2*
  "liblzma": liblzma*
  "xz": liblzma*
  "snappy": libsnappy*
  "libpng": libpng*
  "libjpeg-turbo": [libjpeg*, libturbojpeg*]
  "libtiff": libtiff*
  "libwebp*": libwebp*
  "ncurses": [libncurses*, libtinfo*]
  "readline": libreadline*
  "libcxx": libc++*
  "packaging": []
  "setuptools": []
  "typing-extensions": []
