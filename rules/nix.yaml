format: 1

rules:
  - id: driver-unreachable
    severity: error
    summary: A binary in a Nix store opens the GPU driver, but has no run path to it.
    when: {ecosystems: nix}
    check: driver-reachable
    with:
      names: &names [libcuda.so.1, libcuda.so]
      others: &others [libnvidia-ml.so.1, libnvcuvid.so.1, libnvidia-encode.so.1, libnvoptix.so.1]
      folder: /run/opengl-driver/lib
      other-stores: "*/gnu/store"
    message: "{name} is out of reach of {binary}: {folder} is not on the run path"
    fix: add autoAddDriverRunpath to nativeBuildInputs of {owner}
    cases:
      recipe:
        message: "nothing puts {folder} on the run path of {subject}, so it would find no GPU driver"
        recipe-line: ['^nativeBuildInputs']
    before-build:
      check: driver-run-path-added
      with:
        folder: /run/opengl-driver/lib
        hooks: ["auto-add-driver-runpath*", "auto-add-opengl-runpath*"]
        commands: '\badd(Driver|OpenGL)Runpath\b'
        compilers: [cuda-nvcc, "cudatoolkit*", "cuda*-merged"]
    explanation: |
      Nix's loader never looks in /usr/lib or ld.so.cache. NixOS puts the driver in
      /run/opengl-driver/lib, and a binary that lacks this run path sees no GPU: JAX falls back
      to the CPU. nixGL hides the fault, since it sets LD_LIBRARY_PATH. A folder that is added by hand
      before fixupPhase is removed again, since it looks unused.

      For a derivation it is a warning, unless its framework is known to open the driver: a program
      that reaches the driver only through the shared libcudart does without.

      To confirm: `patchelf --print-rpath BINARY | tr : '\n' | grep opengl-driver`.

  - id: driver-stub
    severity: error
    summary: A link-time stub is found in place of the driver or another GPU library.
    check: driver-not-a-stub
    with:
      names: *names
      others: *others
      folder: /run/opengl-driver/lib
    message: "the stub {stub} is found before the driver, so {binary} can use no GPU"
    fix:
      nix: add cudaPackages.removeStubsFromRunpathHook and autoAddDriverRunpath to nativeBuildInputs of {owner}
      conda: remove {stub}, or take its folder off the run path; stubs belong in lib/stubs
      pip: remove {stub}, or take its folder off the search path
    cases:
      library:
        message: "{binary} gets the link-time stub {stub}, whose every call fails"
        fix:
          nix: >-
            add cudaPackages.removeStubsFromRunpathHook to nativeBuildInputs of {owner}, and the package of
            {name} to buildInputs
          any: take {stubs} off the run path, and depend on the package of {name}
      host:
        message: "cuInit fails with error 34: {stub} is the link-time stub of the driver, not the driver"
        fix: take {folder} off the search path ({via}), or remove that file; stubs are only for linking
    explains: [symbol-missing]
    doctor:
      # The driver's own answer says whether it is the stub, whatever the packages are.
      check: driver-is-no-stub
      order: 3
      blocks-device: true
    explanation: |
      The CUDA toolkit has a stub of libcuda to link against on machines with no driver. Every
      call to it fails with error 34, CUDA_ERROR_STUB_LIBRARY. A file is taken for a stub if it
      lies in a `stubs` folder, or imports nothing with which to reach the kernel. One that no
      search reaches is harmless, and so is one behind /run/opengl-driver/lib in a Nix store.

      To confirm: `LD_DEBUG=libs python -c "import jax; jax.devices()" 2>&1 | grep libcuda.so`.

  - id: driver-pinned
    severity: error
    summary: A binary in a Nix store or an image reaches a copy of the kernel driver's libraries.
    when: {ecosystems: nix}
    check: driver-not-pinned
    with:
      names: *names
      others: *others
      folder: /run/opengl-driver/lib
      meant-in: cuda-compat*
    message: "{binary} gets {name} from {package}, which works only with that version of the kernel module"
    fix: take the driver out of buildInputs and any wrapper of {owner}, and add autoAddDriverRunpath to its nativeBuildInputs
    doctor: {skip: true}
    explanation: |
      The driver's libraries have to be of the running kernel module's version, so they come from
      /run/opengl-driver/lib. A copy ahead of that folder fails on every other machine, and after the
      next upgrade. `cuda_compat` is made to come first, and is no fault. In a container image they
      come from the container runtime, and a copy in the image fails in the same way.

      To confirm: `patchelf --print-rpath BINARY | tr : '\n' | grep nvidia-x11`.

  - id: closure-leak
    severity: warning
    summary: The closure of a GPU build holds a compiler or an output for building, and nothing uses it.
    when: {ecosystems: nix, gpu: true}
    check: closure-lean
    with:
      names: ["*cuda_nvcc-*", "gcc-[0-9]*", "gfortran-[0-9]*", "clang-[0-9]*", "*-wrapper-[0-9]*", "*-static", "*-dev", "*-stubs"]
      but-not: ["*-lib", "*-libgcc"]
    message: "{leaked} is in the closure, with {size}, only because {binary} of {package} names it"
    fix: >-
      in postFixup of {package}, run remove-references-to -t on {binary} with that package, and list it
      under disallowedReferences
    doctor: {skip: true}
    explanation: |
      Nix keeps every path whose hash is anywhere in an output. nvcc writes its own command line into
      GPU code, and so ends up on every user's disk. A path counts as used if a library or tool is
      taken from it, or if a link, a propagated input, a script or a wrapper names it, as with JAX's
      ptxas. The size is all that would leave the closure with it.

      To confirm: `nix why-depends --precise ./result PATH`.

variants:
  - rule: cuda-library-missing
    when: &nix {ecosystems: nix}
    check: libraries-on-run-paths
    with: {cuda: true, package-set: cudaPackages.}
    cases:
      linked:
        fix: add {packages} to buildInputs of {owner}, with autoPatchelfHook for a prebuilt binary
      opened:
        fix: add {folders} to appendRunpaths of {owner}, with autoPatchelfHook
      no-run-paths:
        message: "{owner} has no run path to any GPU library, and so {binary} cannot reach {library}"
        fix: >-
          add {folders} to appendRunpaths of {owner}, and autoAddDriverRunpath to its
          nativeBuildInputs. Run paths that are added in a check phase are lost with doCheck = false
      usual:
        message: "{subject} opens {library}, but no input that a flag or a phase names provides it"
        fix: &opened add "${lib.getLib cudaPackages.{package}}/lib" to appendRunpaths, with autoPatchelfHook
        recipe-line: &run-paths ['^appendRunpaths', 'rpath', '^buildInputs']
      usual-several-gpus:
        message: "{subject} opens {library} to use several GPUs, but no input that a flag or a phase names provides it"
        fix: *opened
        recipe-line: *run-paths
    before-build: {check: usual-libraries-provided}

  - rule: cuda-tool-missing
    when: *nix
    cases:
      usual:
        message: "{subject} compiles with {tool}, but no phase links it into the output"
        recipe-line: ['^postInstall']
    before-build: {check: usual-tools-provided}

  - rule: interpreter-missing
    when: *nix
    with: {of-the-system: []}
    message: "{binary} cannot start: {loader} is not in the closure"
    fix: add autoPatchelfHook to nativeBuildInputs of {package}

  - rule: library-shadowed
    when: *nix
    # A closure often holds two builds of one C library, which are made to replace each other.
    with: {gpu-rivals-only: true}
    cases:
      import-order:
        message: "if {rival} is imported first, {name} gets {winner} instead of {loser}"
        fix: &one-set build {name} and {rival} with the same cudaPackages
      import-order-breaks:
        severity: error
        message: "if {rival} is imported first, {name} gets {winner}, which {problem}"
        fix: *one-set
