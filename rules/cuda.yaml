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
      pip: "{install}"
      nix: >-
        check that cudaSupport reaches the build system's own CUDA switch; for today's JAX, use
        jax with cudaSupport = true
    installed-fix: {conda: "run `conda update {self}`, and choose a build with `cuda` in its name"}
    cases:
      other-platform:
        message: "{subject} is meant to use {expected}, but is built for {platform}"
        fix: take a build for {expected}, or correct what is expected of this one
      recipe:
        message: "{subject} is meant to use CUDA, but is built without it"
        fix: add compiler('cuda') to requirements.build for the CUDA variants
        recipe-line: ['compiler\(', '^\s*requirements:']
      switch-off:
        message: "this is a CUDA variant, but the build turns CUDA off with {switch}"
        fix:
          nix: make {switch} follow cudaSupport, as with lib.cmakeBool
          any: change {switch} so that it turns CUDA on for the CUDA variants
      no-switch:
        message: "{subject} has CUDA inputs, but is built without {switch}, and so only for the CPU"
        fix: add {switch} to the flags of the build itself, and not only to those that fetch its dependencies
        recipe-line: ['^bazel\w*Flags', '^preConfigure']
      no-compiler:
        message: "the build turns CUDA on with {switch}, but has no CUDA compiler"
        fix:
          nix: add cudaPackages.cuda_nvcc to nativeBuildInputs
          any: add compiler('cuda') to requirements.build for the CUDA variants
        recipe-line: ['compiler\(', '^\s*build:', '^nativeBuildInputs']
      cpu-framework:
        message: "this is a CUDA variant, but it is built against {requirement}, which has no CUDA"
        fix: put the CUDA build, such as `pytorch * cuda*`, in requirements.host of the CUDA variants
    before-build:
      check: recipe-uses-cuda
      with:
        cpu: ["gcc-*", "gxx-*", "clang*", "gfortran-*"]
        # The later ones are whole toolkits.
        cuda: ["nvcc-*", "cuda-nvcc*", "cudatoolkit*", "cuda*-merged", "cuda*-joined", "cuda*-redist"]
        switches: [CUDA, "*_CUDA", "*_CUBLAS", "*_GPU", "*CUDA_ENABLE", "*CUDA_ENABLED", "*GPU_ENABLED",
                   "*CUDA_SUPPORT", "*USE_CUDA_TOOLKIT"]
        but-not: ["*STATIC*", "*SYSTEM*", "*TEST*", "*EXAMPLE*", "*BENCH*", "*OVERRIDE*"]
        choices: [CONFIG, "*GPU", "*GPU_*", "*DEVICE", "*BACKEND", "*BACKENDS", "*VARIANT", "*PLATFORM", FEATURES]
        commands:
          - '^(\S*/)?nvcc (?=.*\.cu\b)'
          - '--(config|features|preset) "?(?i:cuda)\b'
          - '--wheels[= ]\S*jax-cuda-(plugin|pjrt)'
        cpu-frameworks: ["pytorch *cpu*", "libtorch *cpu*", "pytorch-cpu *", "*tensorflow* *cpu*", "tensorflow-cpu *",
                         "jaxlib *cpu*"]
        needs-switch:
          - {packages: "*jaxlib", tools: "bazel*", ecosystem: nix, switch: --config=cuda}
    recipe-line: ['compiler\(.cuda.\)', 'cuda_compiler_version']
    doctor:
      fix: install {framework} into a new environment, and if that fails too, send this to its packager
    explanation: |
      The label, the dependencies and the run paths can all say CUDA while the build system
      has quietly made a CPU build. A library's name among a binary's strings counts only if
      that binary calls `dlopen`. A package that leaves its GPU code to a dependency is not at
      fault, nor, without `--expect`, is one with no binaries.

      In a recipe it passes only if an option such as `-DUSE_CUDA=ON` turns CUDA on, and there is
      a compiler. Names of options are conventions, so a switch that is off, a missing compiler and
      a framework's CPU build in `host` are warnings, and errors only with `--expect`.

      To confirm: `readelf -S LIBRARY | grep nv_fatbin` and `readelf -d LIBRARY | grep libcu`.

  - id: cuda-marker-missing
    severity: warning
    summary: A CUDA variant that outranks its CPU sibling does not depend on __cuda.
    when: {cuda: true, ecosystems: conda}
    check: cuda-marker-present
    with: &marker
      package: __cuda
      cpu-settings: {cuda_compiler: None, cuda_compiler_version: None}
    before-build: {}
    message: "{subject} does not depend on {marker}, so machines with no GPU get the CUDA build"
    fix: add {marker} to requirements.run of the CUDA variants
    installed-fix: "on a machine with no GPU, install the CPU build of {self}; its packager should {fix}"
    recipe-line: &run ['^\s*run:', '^\s*requirements:']
    doctor: {skip: true}
    explanation: |
      Of two builds of one version, installers take the higher build number, and chance decides
      between equal ones. Only `__cuda` keeps gigabytes of CUDA off a machine with no driver. The
      sibling is that of the CPU variants, or else is rendered with `cuda_compiler_version: None`.

      To confirm: `CONDA_OVERRIDE_CUDA= conda create --dry-run -n test NAME`.

  - id: variant-priority
    severity: warning
    summary: A machine with a GPU would be given the CPU variant.
    when: {cuda: true, ecosystems: conda}
    check: cuda-variant-preferred
    with: *marker
    before-build: {}
    message: "a machine with a GPU gets the CPU build of {subject}, which has the higher build number"
    fix: give the CUDA variants the higher build number, such as 200 more, and let them depend on {marker}
    cases:
      features:
        message: "a machine with a GPU gets the CPU build of {subject}, since the CUDA build is weighed down"
        fix: >-
          take track_features or down_prioritize_variant off the CUDA variants, give them the higher
          build number, and let them depend on {marker}
        recipe-line: ['down_prioritize_variant', 'track_features']
    recipe-line: ['^\s*number:']
    doctor: {skip: true}
    explanation: |
      Installers take the build with the fewest tracked features, and of those the one with the
      highest build number. If that is the CPU build, users who do not ask for CUDA by its build
      string never get it. The rule judges recipes only. If CUDA is meant to be opt-in, waive it.

      To confirm: `CONDA_OVERRIDE_CUDA=13 conda create --dry-run -n test NAME`.

  - id: build-script-fails
    severity: error
    summary: The build script is certain to exit with an error for this variant.
    check: script-succeeds
    before-build: {}
    message: "the build script reaches `{command}` for this variant"
    fix:
      nix: let the phase handle these inputs, or mark the package as broken with them
      any: add a branch for this variant to the script, or skip the variant
    doctor: {skip: true}
    explanation: |
      Scripts often list the CUDA versions that they know, and stop at any other. A migration then
      adds a variant that fails, after its environments have been solved and its source fetched.
      Only an `exit` that the variant alone leads to counts; a command that may fail does not.

      To confirm: run the script with `bash -x`, with the variant's settings as variables.

  - id: dependency-unused
    severity: note
    summary: Nothing links, opens or runs a GPU dependency.
    when: {ecosystems: conda}
    check: gpu-dependencies-used
    before-build: {}
    message: "no binary of {subject} links, opens or runs anything of {package}"
    fix: >-
      unless Python code or compiling at run time needs it, take it out of requirements.run, or list
      it under ignore_run_exports
    installed-fix: "nothing is broken, and the packager of {self} could make it smaller: {fix}"
    cases:
      collection:
        message: "{subject} depends on all of {package}, and uses only {instead}"
        fix: depend on {instead} instead, best through their -dev packages in requirements.host
        installed-fix: "nothing is broken, and the packager of {self} could make it smaller: {fix}"
      cpu-variant:
        message: "a CPU variant of {subject} depends on {package}"
        fix: make that dependency conditional on cuda_compiler_version
    recipe-line: ['^\s*host:', '^\s*run:']
    doctor: {skip: true}
    explanation: |
      CUDA's libraries take hundreds of megabytes each. A library counts as used if a binary links
      it, opens it, or so much as has its name or that of its first function. What Python code loads
      is not seen, so this is only a note.

      To confirm: `grep -rl libNAME` in the extracted package.

  - id: cuda-library-missing
    severity: error
    stops-import: true
    summary: A CUDA library is linked or opened under a name that nothing provides.
    check: libraries-resolve
    with: {cuda: true}
    message: "{library} {is} {how} by {binary}, but no dependency provides {it}"
    fix:
      conda: add {package} to requirements.run
      pip: install {package}, and list it among the wheel's dependencies
      nix: add cudaPackages.{package} to buildInputs
    installed-fix: &get
      - {conda: "run `conda install {provider}`", pip: "run `pip install {provider}`"}
      - conda: run `conda update {present}`, or install another version of it that has {name}
        pip: run `pip install --upgrade {present}`, or install another version of it that has {name}
      - install the package that has {name}
    cases:
      unreachable:
        message: "{library} {is} {how} by {binary}, which cannot reach {it}"
        fix:
          conda: give {binary} a run path to the folder of {name}, relative to $ORIGIN
          pip: give {binary} a run path to the folder of {name}, relative to $ORIGIN
          nix: add "${lib.getLib cudaPackages.{package}}/lib" to appendRunpaths
        installed-fix: add the folder of {name} to LD_LIBRARY_PATH, until a build of {binary} has a run path to it
        recipe-line: ['rpaths?:', 'LDFLAGS']
      removed:
        message: "{library} {is} {how} by {binary}, but {is} gone from {package}"
        fix: {any: "reinstall {package}", nix: "repair {package} with `nix-store --repair-path`"}
        installed-fix: &again
          conda: run `conda install --force-reinstall {package}` to reinstall {package}
          pip: run `pip install --force-reinstall --no-deps {package}` to reinstall {package}
      own:
        message: "{library} {is} {how} by {binary}, but {is} missing from {package} itself"
        fix: restore {name} to the package, or reinstall it
        installed-fix: *again
        recipe-line: ['^\s*files:', 'pip install']
      accessory:
        message: "{library} cannot be found for {binary}, which the rest of the package does not need"
        fix: provide {name} if that plugin or program is meant to work, or leave it out
        installed-fix: ignore this unless you use {binary}; if you do, install the package that has {name}
      inherited-run-path:
        message: "{library} {is} {how} by {binary}, and found only through the run path of the loading program"
        fix: give {binary} a run path to lib/, relative to $ORIGIN
        recipe-line: ['rpaths?:', 'LDFLAGS']
        installed-fix: add the folder of {name} to LD_LIBRARY_PATH, or ask the packager of {self} to {fix}
      loaded-first:
        message: "{library} {is} {how} by {binary}, and out of reach unless something else loads {it} first"
        fix: give {binary} a run path to the folder of {name}
        installed-fix: add the folder of {name} to LD_LIBRARY_PATH, or ask the packager of {self} to {fix}
      several-gpus:
        message: "{library} {is} {how} by {binary} to use several GPUs, but cannot be found"
      other-version: &lacks-file
        fix: require a version of {package} that has {name}
      through-host:
        fix: add {named} to requirements.host, which puts {package} in requirements.run with its pin
        recipe-line: ['^\s*host:', '^\s*run:', '^\s*requirements:']
      export-ignored:
        fix: take {named} out of ignore_run_exports, so that {package} is in requirements.run
        recipe-line: ['ignore_run_exports', '^\s*run:']
      only-named:
        message: "{binary} names {library} and may open {it}, but would not find {it}"
        fix: if that feature is meant to work, depend on {package} and keep it within reach
        installed-fix: *get
      recommended:
        message: "{binary} recommends {library} in its .note.dlopen, but would not find {it}"
      left-to-machine:
        message: "{library} {is} asked for by {binary}, but no dependency or extra of the wheel provides {it}"
        fix: depend on {package}, if only under an extra, and load {it} from there
        installed-fix: install CUDA's libraries, such as {package}, and add their folders to LD_LIBRARY_PATH
      usual:
        message: "{subject} needs {library}, but no run dependency provides it"
      usual-several-gpus:
        message: "{subject} needs {library} to use several GPUs, but no run dependency provides it"
      not-in-host:
        severity: warning
        message: "the build asks for {library} with {option}, but does not have it"
        fix:
          nix: add cudaPackages.{package} to buildInputs
          any: add {package} to requirements.host
      needed-before:
        message: "the last published build needs {library}, but no run dependency provides it"
      suffix-unknown:
        message: >-
          only the versioned {library} {is} provided, and {binary} may ask for the bare name:
          its suffix cannot be read
        fix: add {package} to requirements.run, or settle it with --runtime
        installed-fix: {conda: "run `conda install {provider}`, or settle it with --runtime"}
    before-build: {check: usual-libraries-provided, quick: true}
    explains: [metadata-mismatch, recipe-mismatch, driver-unreachable]
    recipe-line: *run
    doctor:
      causes: {rules: runtime-load-failed, scope: linking}
      left-to-machine:
        message: this {framework} takes CUDA from the machine, and cannot find all of {libraries} there
        fix: >-
          this {framework} takes CUDA from the machine: install the one for CUDA {cuda} and add its
          folder to LD_LIBRARY_PATH, or {install}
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
    summary: A compiler, libdevice or a header is not where the framework looks.
    check: tools-resolve
    message: "{binary} compiles with {tool}, but no dependency puts {it} where it looks"
    fix:
      conda: add {package} to requirements.run
      pip: install {package}
      nix: link bin/ptxas and nvvm of cudaPackages.{package} into jax_plugins/nvidia/cuda_nvcc
    installed-fix: *get
    cases:
      removed:
        message: "{binary} compiles with {tool}, but {package} has lost {it}"
        fix: {any: "reinstall {package}", nix: "point the link at an existing cudaPackages.cuda_nvcc"}
        installed-fix: *again
      unreachable:
        message: "{binary} compiles with {tool}, but cannot use the copy in {package}"
        fix:
          nix: link bin/ptxas and nvvm of cudaPackages.cuda_nvcc into jax_plugins/nvidia/cuda_nvcc
          any: reinstall {package}, or link it into one of the folders that were searched
      other-version: *lacks-file
      not-packaged:
        message: "{subject} runs {tool} to compile, and users do not have {it} there"
        fix: "{remedy}"
      usual:
        message: "{subject} compiles with {tool}, which no run dependency provides"
      usual-in-part:
        message: "parts of {subject} compile with {tool}, which no run dependency provides"
      constrained:
        message: "{subject} compiles with {tool}, but only constrains {package}, and a constraint installs nothing"
        fix: move {package} to requirements.run
        recipe-line: ['run_constrain']
    before-build: {check: usual-tools-provided, quick: true}
    explains: [recipe-mismatch]
    recipe-line: *run
    doctor:
      left-to-machine:
        fix: >-
          this {framework} takes CUDA from the machine: install the one for CUDA {cuda} and set
          {toolkit} to its root, or {install}
      not-installed: *install
    explanation: |
      XLA compiles every GPU program when it first runs, with `ptxas` and with the maths in
      `libdevice.10.bc`. A toolkit in /usr/local/cuda hides their absence on the packager's
      machine. Without ptxas the error that users see may be a failed `cuInit`. Triton needs its
      ptxas too, and `cuda.h` for its helper. CuPy needs the runtime's headers, and PyCUDA nvcc.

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
        first-for-cuda: {12: "8.8", 13: "9.12"}
    before-build: {}
    message: "the CUDA majors disagree: {first}, but {second}"
    fix:
      conda: use one CUDA major in cuda_compiler_version, cuda-version and the host libraries
      pip: install the plugin and NVIDIA's wheels for one CUDA major
      nix: take the libraries from the cudaPackages set of the plugin's major, cudaPackages_{cuda}
    installed-fix: {conda: "run `conda install {self} cuda-version={cuda}`, for libraries of one major"}
    cases:
      cudnn:
        message: "cuDNN is too old: {found}, but {reason} {floor}"
        fix:
          conda: build against cudnn {floor} or later, and require it in requirements.run
          pip: upgrade the nvidia-cudnn wheel to {floor} or later
          nix: use a cudaPackages.cudnn of {floor} or later
        installed-fix: &newer {conda: "run `conda install {requirement}`", pip: "run `pip install {requirement}`"}
        recipe-line: ['- (lib)?cudnn']
      minor:
        severity: warning
        message: "it mixes two CUDA releases: {first}, but {second}"
        fix:
          nix: take all of them from one cudaPackages set
          any: make the build string follow cuda_compiler_version
        recipe-line: ['^\s*string:', '^\w*uildInputs']
        installed-fix: &ask "install another build of {self}, or ask its packager to {fix}"
      unpinned:
        severity: warning
        message: "it compiles with CUDA {version}, but may be built against the libraries of any later release"
        fix: add `cuda-version {{ cuda_compiler_version }}` to requirements.host, with a `$` before it in a recipe.yaml
        recipe-line: ['^\s*host:', '^\s*requirements:']
      refused:
        message: "{library} is in a version that the build refuses: {found}, but {why}"
        fix:
          conda: require {library} {floor} or later in requirements.run
          pip: upgrade NVIDIA's wheel of {library} to {floor} or later
          nix: use a cudaPackages set with {library} {floor} or later
        installed-fix: *newer
      several-gpus:
        message: "{library} is refused on machines with several GPUs: {found}, but {why}"
        fix: use {library} {floor} or later
        installed-fix: *newer
    explains: [cuda-library-missing, requirement-unmet]
    recipe-line: ['cuda-version', 'cudatoolkit', 'compiler\(.cuda.\)']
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
    before-build: {}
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
        [CUDA_COMPUTE_CAPABILITIES, COMPUTE_CAPABILITY, CUDA_ARCH_LIST, CUDA_ARCHITECTURES, CUDA_ARCHS,
         CUDAARCHS, GPU_COMPUTE_VER]
      portable-in: [CUDA_ARCHITECTURES, CUDAARCHS]
      oldest: {11: 35, 12: 50, 13: 75}
      introduced:
        {20: "3.0", 21: "3.1", 30: "4.2", 32: "6.0", 35: "5.0", 37: "6.5", 50: "6.0", 52: "6.5", 53: "7.0",
         60: "8.0", 61: "8.0", 62: "8.0", 70: "9.0", 72: "9.1", 75: "10.0",
         80: "11.0", 86: "11.1", 87: "11.4", 89: "11.8", 90: "11.8", 100: "12.8", 101: "12.8", 120: "12.8",
         103: "12.9", 121: "12.9", 88: "13.0", 110: "13.0", 107: "13.4"}
      is-complete: true
      removed: {101: "13.0"}
      suffixes: {a: {architecture: 90, version: "12.0"}, f: {architecture: 100, version: "12.9"}}
      generations: [80, 90, 100]
      # The default list's cards, without those that CUDA 13 and cuDNN 9.11 have dropped.
      usual: [75, 80, 86, 89, 90, 100, 120]
      compilers: ["nvcc-*", "cuda-nvcc*"]
      deciders: [pytorch, libtorch]
      provided: [CUDAARCHS, NVCC_GENCODE, CF_TORCH_CUDA_ARCH_LIST]
      other-forms:
        - '(?i)gencode|(-arch|--gpu-architecture)[= ](sm|compute|all)|(cuda|gpu|nv\w\w)[\w-]{0,20}(arch|target_sm|capab|targets?=)'
        - '(?i)kokkos_arch_|\bsm_\d\d'
      native:
        - '(?i)(CUDA_ARCH(ITECTURES|_LIST|S|_NAME)|CUDAARCHS)(:STRING)?="?(native|auto)\b|(?<![\w-])-arch[= ]native'
      strict: [CMAKE_CUDA_ARCHITECTURES, CUDAARCHS]
      every: [all, all-major]
      other-words: ["OFF", RAPIDS]
      compiling-libraries: libnvrtc
      # From cuDNN's release notes. Version 9 runs some of its kernels on later GPUs, through PTX.
      library-limits:
        - {library: libcudnn, versions: ">=9.11", gpu-archs: "<75", instead: before 9.11}
        - {library: libcudnn, versions: "<9", gpu-archs: ">=100", instead: 9.7 or later}
        - {library: libcudnn, versions: "<9.7", gpu-archs: ">=100", instead: 9.7 or later, in-part: true}
      # From the activation scripts of conda-forge's packages.
      compiler-default:
        package: cuda-nvcc-linux-64
        variable: CUDAARCHS
        since: "12.8"
        read-by: cmake
        ecosystems: conda
        lists:
          "12.8": 50-real;52-real;60-real;61-real;70-real;75-real;80-real;86-real;89-real;90-real;100-real;101-real;120
          "12.9":
            - 50-real;52-real;60-real;61-real;70-real;75-real;80-real;86-real;89-real;90-real;100-real;101-real;103-real;120-real;121
            - 50-real;52-real;60-real;61-real;70-real;75-real;80-real;86-real;89-real;90a-real;100f-real;103f-real;120a-real;121f-real;121-virtual
          ">=13,<13.4": 75-real;80-real;86-real;89-real;90a-real;100f-real;103f-real;120a-real;121f-real;121-virtual
    before-build: {}
    message: "there is no GPU code that runs on {missing}, which {asker} asks for"
    fix:
      nix: add {missing} to cudaCapabilities
      any: add {missing} to the build's list of architectures, and check that the list reaches the compiler
    installed-fix: *ask
    cases:
      other-kind:
        severity: warning
        message: "{asker} asks for {missing}, but the GPU code is {built}"
        fix: check how the project rewrites the list, and ask for {missing} in a way that reaches the compiler
        installed-fix: *ask
      other-cpu:
        severity: warning
        message: "the list has {foreign}, which only {cpu} boards have, and nothing that runs on {missing}"
        fix: put {missing} in place of {foreign}
        installed-fix: *ask
      refused:
        message: "{platform} cannot compile for {missing}, which the list asks for"
        fix: take {missing} out of the list for {platform}
      behind:
        severity: warning
        message: "{platform} compiles for {missing}, but {list} ends before it"
        fix: add {missing} and the later architectures to the build's list
      unusual:
        severity: warning
        message: "{list} has nothing that runs on {missing}, which builds for {platform} usually serve"
        fix:
          nix: add {missing} to cudaCapabilities, unless the project cannot run there
          any: add {missing} to the build's list, or use $CUDAARCHS, unless the project cannot run there
        installed-fix: *ask
      native:
        severity: warning
        message: "the build compiles for the build machine's own GPU, which CI has not and users do not share"
        fix: &list
          nix: pass cudaPackages.flags.cmakeCudaArchitecturesString, or cudaCapabilities, to the build
          any: >-
            give the build a list of architectures, such as $CUDAARCHS for CMake or
            $CF_TORCH_CUDA_ARCH_LIST for an extension of PyTorch
      no-list:
        message: "the build names no GPU architectures, so {who} chooses them, on a machine with no GPU"
        fix: *list
        recipe-line: ['compiler\(.cuda.\)', '^cmakeFlags', '^nativeBuildInputs']
      unknown-word:
        severity: warning
        message: "{variable} is {word}, which CMake takes for no list of architectures"
        fix: write one of {words}, in lower case, or a list such as 75;80;90
      old-compiler:
        message: "{part} {version} cannot compile for {missing}, which takes {instead}"
        fix: &other-version use {package} in a version that has {part} {instead}
      new-compiler:
        message: "{part} {version} no longer compiles for {missing}, which takes a version {instead}"
        fix: *other-version
      old-compiling-library:
        severity: warning
        message: "{part} {version} cannot compile for {missing}, so at best the driver compiles its PTX"
        fix: *other-version
      library:
        message: "{part} {version} does not run on {missing}, which takes a version {instead}"
        fix: *other-version
      library-in-part:
        severity: warning
        message: "{part} {version} has only some of its kernels for {missing}, which takes {instead}"
        fix: *other-version
      dependency:
        message: "{subject} loads {package}, which has no GPU code that runs on {missing}"
        fix: use a build of {package} for {missing}
      cpu-build:
        message: "{subject} is a CPU build, and so runs on no {missing}, which --gpu-arch asks for"
        fix: check the CUDA variant instead, or turn CUDA on in the build
        installed-fix: "install a build of {self} for {platform}"
    explains: known-bad-version
    recipe-line: ['CAPABILITIES=', 'ARCH_LIST=', 'ARCHITECTURES=', 'CUDAARCHS=']
    doctor:
      causes: {rules: runtime-compile-failed}
      fix: install a build of {framework} for this GPU; an old GPU needs an older CUDA
    explanation: |
      Machine code runs on GPUs of the same major with an equal or higher minor; PTX runs on
      any later GPU. Jetson's GPUs take only their own machine code. On any other, users get "no
      kernel image is available". The code is held against `--gpu-arch`, or else against the list
      that the build script sets in this variant. PTX, or an `a` or `f` suffix, that was asked for
      and is absent is a warning. In a recipe, the list has to be one that this nvcc accepts. That
      list, or the code of a conda package whose recipe has none, gets a warning if it serves fewer
      cards than conda-forge's default does, from Turing (sm_75) on. The GPUs of `--gpu-arch` are also
      held against the code of its dependencies, and the versions of ptxas, NVRTC and cuDNN.

      To confirm: `cuobjdump --list-elf --list-ptx LIBRARY`.
