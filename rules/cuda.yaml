format: 1

rules:
  - id: cuda-backend-missing
    severity: error
    summary: CUDA is claimed, but no binary holds GPU code or uses a CUDA library.
    when: {cuda: true}
    check: uses-cuda
    decides: expect
    message: "{subject} is meant to use CUDA, but none of its binaries does"
    fix:
      conda: turn CUDA on in the build script, and check that the build log shows the CUDA compiler
      pip: install the CUDA build of this package, such as `pip install "jax[cuda12]"`
      nix: >-
        check that cudaSupport reaches the build system's own CUDA switch; for today's JAX, use
        jax with cudaSupport = true
    recipe-line: ['compiler\(.cuda.\)', 'cuda_compiler_version']
    doctor:
      fix: install JAX into a new environment, and if that fails too, send this to its packager
    explanation: |
      The label, the dependencies and the run paths can all say CUDA while the build system
      has quietly made a CPU build. A library's name among a binary's strings counts only if
      that binary calls `dlopen`. A package that leaves its GPU code to a dependency is not at
      fault, nor, without `--expect`, is one with no binaries.

      To confirm: `readelf -S LIBRARY | grep nv_fatbin` and `readelf -d LIBRARY | grep libcu`.

  - id: cuda-library-missing
    severity: error
    summary: A CUDA library is linked or opened under a name that nothing provides.
    check: libraries-resolve
    with: {cuda: true}
    message: "{library} {is} {how} by {binary}, but no dependency provides {it}"
    fix:
      conda: add {package} to requirements.run
      pip: install {package}, and list it among the wheel's dependencies
      nix: add cudaPackages.{package} to the run path of {binary}, with patchelf --add-rpath
    cases:
      unreachable:
        message: "{library} {is} {how} by {binary}, which cannot reach {it}"
        fix:
          conda: give {binary} a run path to the folder of {name}, relative to $ORIGIN
          pip: give {binary} a run path to the folder of {name}, relative to $ORIGIN
          nix: add ${lib.getLib cudaPackages.{package}}/lib to the run path of {binary}, with patchelf --add-rpath
        recipe-line: ['rpaths?:', 'LDFLAGS']
      removed:
        message: "{library} {is} {how} by {binary}, but {is} gone from {package}"
        fix: {any: "reinstall {package}", nix: "repair {package} with `nix-store --repair-path`"}
      own:
        message: "{library} {is} {how} by {binary}, but {is} missing from {package} itself"
        fix: restore {name} to the package, or reinstall it
        recipe-line: ['^\s*files:', 'pip install']
      accessory:
        severity: warning
        message: "{library} cannot be found for {binary}, which the rest of the package does not need"
        fix: provide {name} if that plugin or program is meant to work, or leave it out
      inherited-run-path:
        severity: warning
        message: "{library} {is} {how} by {binary}, and found only through the run path of the loading program"
        fix: give {binary} a run path to lib/, relative to $ORIGIN
        recipe-line: ['rpaths?:', 'LDFLAGS']
      several-gpus:
        severity: warning
        message: "{library} {is} {how} by {binary} to use several GPUs, but cannot be found"
      suffix-unknown:
        severity: warning
        message: >-
          only the versioned {library} {is} provided, and {binary} may ask for the bare name:
          its suffix cannot be read
        fix: add {package} to requirements.run, or settle it with --runtime
    explains: [metadata-mismatch]
    recipe-line: ['^\s*run:']
    doctor:
      causes: {rules: runtime-load-failed, scope: linking}
      left-to-machine:
        message: this JAX takes CUDA from the machine, and cannot find all of {libraries} there
        fix: >-
          this JAX takes CUDA from the machine: install the one for CUDA {cuda} and add its folder
          to LD_LIBRARY_PATH, or run `pip install "jax[cuda{cuda}]"`, which brings it
      not-installed: &install
        fix: {conda: "run `conda install {packages}`", pip: "run `pip install {packages}`"}
    explanation: |
      XLA does not link cuBLAS, cuFFT, cuSOLVER and the like: it opens them at run time, so
      `ldd` and conda-build see nothing wrong when they are absent. conda-forge's builds ask
      for bare names such as `libcufft.so`, which only the `-dev` packages own. Users then see
      "Unable to load cuFFT" although libcufft is installed.

      NCCL is needed only for several GPUs, so its absence is a warning. So is a name whose
      suffix cannot be read, in a stripped or aarch64 binary, when only the versioned file is
      provided. A library named under `constrains` is optional on purpose.

      To confirm: `LD_DEBUG=libs python -c "from jax_cuda12_plugin import _versions as v;
      v.cufft_get_version()"`.

  - id: cuda-tool-missing
    severity: error
    summary: There is no ptxas or libdevice where XLA looks.
    check: tools-resolve
    message: "{binary} compiles with {tool}, but no dependency puts {it} where XLA looks"
    fix:
      conda: add {package} to requirements.run
      pip: install {package}
      nix: link bin/ptxas and nvvm of cudaPackages.{package} into jax_plugins/nvidia/cuda_nvcc
    cases:
      removed:
        message: "{binary} compiles with {tool}, but {package} has lost {it}"
        fix: {any: "reinstall {package}", nix: "point the link at an existing cudaPackages.cuda_nvcc"}
      unreachable:
        message: "{binary} compiles with {tool}, but cannot use the copy in {package}"
        fix:
          nix: link bin/ptxas and nvvm of cudaPackages.cuda_nvcc into jax_plugins/nvidia/cuda_nvcc
          any: reinstall {package}, or link it into one of the folders that were searched
    recipe-line: ['^\s*run:']
    doctor:
      left-to-machine:
        fix: >-
          this JAX takes CUDA from the machine: install the one for CUDA {cuda} and set CUDA_ROOT
          to its root, or run `pip install "jax[cuda{cuda}]"`, which brings it
      not-installed: *install
    explanation: |
      XLA compiles every GPU program when it first runs, with `ptxas` and with the maths in
      `libdevice.10.bc`. A toolkit in /usr/local/cuda hides their absence on the packager's
      machine. Without ptxas the error that users see may be a failed `cuInit`.

      To confirm: compile anything with `TF_CPP_MIN_LOG_LEVEL=0
      TF_CPP_VMODULE=subprocess_compilation=2,nvptx_libdevice_path=2`, which logs each place tried.

  - id: cuda-version-mismatch
    severity: error
    summary: The label, the binaries and the libraries are for different CUDA versions.
    check: cuda-versions-agree
    decides: expect-major
    with:
      cuda-packages: [cuda-version, cudatoolkit]
      cudnn:
        packages: [cudnn, libcudnn, nvidia-cudnn]
        floors:
          jax: {">=0.4.26": "8.9", ">=0.4.31": "9.1"}
    message: "the CUDA majors disagree: {first}, but {second}"
    fix:
      conda: use one CUDA major in cuda_compiler_version, cuda-version and the host libraries
      pip: install the plugin and NVIDIA's wheels for one CUDA major
      nix: take the libraries from the cudaPackages set of the plugin's major, cudaPackages_{cuda}
    cases:
      cudnn:
        message: "cuDNN is too old: {found}, but {reason} {floor}"
        fix:
          conda: build against cudnn {floor} or later, and require it in requirements.run
          pip: upgrade the nvidia-cudnn wheel to {floor} or later
          nix: use a cudaPackages.cudnn of {floor} or later
        recipe-line: ['- (lib)?cudnn']
      refused:
        message: "{library} is in a version that the build refuses: {found}, but {why}"
        fix:
          conda: require {library} {floor} or later in requirements.run
          pip: upgrade NVIDIA's wheel of {library} to {floor} or later
          nix: use a cudaPackages set with {library} {floor} or later
      several-gpus:
        severity: warning
        message: "{library} is refused on machines with several GPUs: {found}, but {why}"
        fix: use {library} {floor} or later
    explains: [cuda-library-missing, requirement-unmet]
    recipe-line: ['cuda-version', 'cudatoolkit']
    doctor: {order: 30}
    explanation: |
      Sonames do not follow the CUDA major: CUDA 12 has cuFFT 11, and CUDA 13 has cuFFT 12. A
      build for one major over the libraries of another cannot open them. cuDNN must also be
      at least as new as the one that the build used, which jaxlib's binary tells. jax itself
      refuses cuDNN 9.10.0, and the CUDA runtime, cuBLAS and cuSPARSE before 12.1.

      To confirm: compare the build string and the plugin's folder with `ls lib/libcudart.so.*`.

  - id: known-bad-version
    severity: warning
    summary: A component is in a version that is known to be faulty.
    when: {cuda: true}
    check: no-faulty-version
    with:
      components:
        - packages: [cuda-nvcc*, nvidia-cuda-nvcc*, cuda*-cuda-nvcc]
          versions: "==12.6.77"
          used-for: ptxas
          problem: has a ptxas that miscompiles for the H100
          remedy: use 12.6.85 or later
        - packages: [cudnn, libcudnn, nvidia-cudnn-*, cuda*-cudnn]
          versions: ">=9.11"
          used-for: libcudnn
          gpu-archs: "<75"
          problem: has no code for GPUs before Turing, which this build targets
          remedy: keep cuDNN below 9.11 if such GPUs are to be used
        - packages: [jax]
          versions: "==0.4.31"
          problem: skips CUDA where there is no /dev/nvidia0, as in many containers
          remedy: use jax 0.4.33 or later
    message: "{component} {problem}"
    fix: "{remedy}"
    recipe-line: ['^\s*run:']
    explanation: |
      Some releases load and run, and are wrong on some machines only: ptxas 12.6.77 on the
      H100, cuDNN 9.11 and later on GPUs before Turing, and jax 0.4.31 in containers.

      To confirm: `ptxas --version`, or the package manager's list.

  - id: gpu-arch-missing
    severity: error
    summary: The embedded GPU code does not cover the GPUs that it was meant to.
    check: gpu-archs-covered
    decides: gpu-arch
    with:
      variables:
        [CUDA_COMPUTE_CAPABILITIES, CUDA_ARCH_LIST, CUDA_ARCHITECTURES, CUDAARCHS, GPU_COMPUTE_VER]
      oldest: {11: 35, 12: 50, 13: 75}
    message: "there is no GPU code that runs on {missing}, which {asker} asks for"
    fix:
      nix: add {missing} to cudaCapabilities
      any: add {missing} to the build's list of architectures, and check that the list reaches the compiler
    cases:
      cpu-build:
        message: "{subject} is a CPU build, and so runs on no {missing}, which --gpu-arch asks for"
        fix: check the CUDA variant instead, or turn CUDA on in the build
    recipe-line: ['CAPABILITIES=', 'ARCH_LIST=', 'ARCHITECTURES=', 'CUDAARCHS=']
    doctor:
      causes: {rules: runtime-compile-failed}
      fix: install a JAX that is built for this GPU; an old GPU needs an older CUDA
    explanation: |
      Machine code runs on GPUs of the same major with an equal or higher minor; PTX runs on
      any later GPU. On any other, users get "no kernel image is available". The code is held
      against `--gpu-arch`, or else against the recipe. Where the recipe has several lists,
      covering one is enough; `all-major` and `native` name no list.

      To confirm: `cuobjdump --list-elf --list-ptx LIBRARY`.
