format: 1

rules:
  - id: driver-unreachable
    severity: error
    summary: A binary in a Nix store opens the GPU driver, but has no run path to it.
    when: {ecosystems: nix}
    check: driver-reachable
    with:
      names: [libcuda.so.1, libcuda.so]
      folder: /run/opengl-driver/lib
      other-stores: "*/gnu/store"
    message: "{name} is out of reach of {binary}: {folder} is not on the run path"
    fix: >-
      add autoAddDriverRunpath to nativeBuildInputs, or add ${addDriverRunpath.driverLink}/lib
      with patchelf --add-rpath after fixupPhase, which removes the folders that look unused
    explanation: |
      Nix's loader never looks in /usr/lib or ld.so.cache. NixOS puts the driver in
      /run/opengl-driver/lib, and a binary that lacks this run path sees no GPU: JAX falls back
      to the CPU. nixGL hides the fault, since it sets LD_LIBRARY_PATH.

      To confirm: `patchelf --print-rpath BINARY | tr : '\n' | grep opengl-driver`.

  - id: driver-stub
    severity: error
    summary: The link-time stub of libcuda is found before the driver.
    check: driver-not-a-stub
    with:
      names: [libcuda.so.1, libcuda.so]
      folder: /run/opengl-driver/lib
    message: "the stub {stub} is found before the driver, so {binary} can use no GPU"
    fix:
      nix: >-
        keep {stubs} off the run path: use the stubs for linking only, with
        autoPatchelfIgnoreMissingDeps = [ "libcuda.so.1" ] and autoAddDriverRunpath
      conda: remove {stub}, or take its folder off the run path; stubs belong in lib/stubs
      pip: remove {stub}, or take its folder off the search path
    cases:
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
