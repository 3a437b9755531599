format: 1

rules:
  - id: runtime-load-failed
    severity: error
    stops-import: true
    summary: The package crashes, hangs or fails on loading, or cannot open one of its libraries.
    check: step-passes
    with: {step: load}
    message: "{summary}"
    fix: do not publish this build; reproduce it with the command in `recipe-lint explain runtime-load-failed`
    installed-fix: &report "install {self} into a new environment, and if that fails too, send this report to its packager"
    cases:
      several-gpus: {severity: warning, fix: "add NCCL to the dependencies, for users with several GPUs", installed-fix: "install NCCL, if you use several GPUs"}
      accessory:
        severity: warning
        message: "{summary}; the rest of the package may not need it"
        fix: repair that part if it is meant to work, or leave it out
        installed-fix: "ignore this unless you use that part"
      on-condition: {severity: warning, fix: "{remedy}"}
      activation: {fix: "activate the environment, or run your command through `conda run`"}
      dependency: &dependency
        message: "{summary}; {package} {state}"
        fix: install {package} in a version that this {framework} supports, or another {framework}
      from-host: &from-host {fix: "depend on the package that provides it: users' machines may not have it", installed-fix: "install the package that provides it, since other machines may not have it"}
    doctor:
      order: 90
      fix: &reinstall install {framework} into a new environment, and if that fails too, send this to its packager
    explanation: |
      The load step imports the package, and opens each extension and library with every symbol
      bound. A framework also opens its GPU libraries, through its own loader where it has one.
      None of that needs a driver. An import alone is no such test: a broken install falls back to
      the CPU and exits 0.

      To confirm: `python -X faulthandler -c "import ctypes, MODULE; ctypes.CDLL('FILE')"`, or with
      no Python, `LD_BIND_NOW=1 LD_PRELOAD=FILE /bin/true`.

  - id: runtime-compile-failed
    severity: error
    summary: The backend cannot compile for a GPU, or for the CPU.
    check: step-passes
    with: {step: compile}
    message: "{summary}"
    fix: provide a compiler (ptxas or NVRTC) and its files that are as new as the build's CUDA and its newest GPU
    cases:
      tool: {message: "XLA ran {tool}, and {summary}", fix: "{remedy}"}
      cpu: {fix: "do not publish this build: not even its CPU backend works", installed-fix: *report}
      from-host: *from-host
    doctor: {order: 91, fix: *reinstall}
    explanation: |
      XLA and Triton compile a small program ahead of time, through libdevice and the real ptxas.
      PyTorch and CuPy use NVRTC. A `cuInit` error in this step is not "no GPU": XLA turns to the
      driver only when it finds no ptxas.

      To confirm: `ptxas --version` in the environment, with no CUDA toolkit on `PATH`.

  - id: runtime-init-failed
    severity: error
    summary: The backend does not start on a real or simulated GPU, or launches code that the GPU cannot run.
    check: step-passes
    with: {step: init}
    message: "{summary}"
    fix: do not publish this build; reproduce it with the command in `recipe-lint explain runtime-init-failed`
    installed-fix: *report
    cases:
      no-backend: {fix: "make the plugin's initialize() register the backend, and install the plugin where jax looks for it", installed-fix: *report}
      no-code: {fix: "add that card's architecture to the build, or leave the card out of --gpu-arch", installed-fix: &ask "install another build of {self}, or ask its packager to {fix}"}
      old-driver: {fix: "use a newer driver, or a build for an older {platform}"}
      dependency: *dependency
      from-host: *from-host
    explanation: |
      The init step does what a user does first, in a new process: it imports the framework, starts
      its GPU backend with no fallback to the CPU, copies an array there and back, and launches a
      kernel. An extension is imported before its framework starts. Without a GPU it runs on a
      simulated one, which computes no number but refuses what a real one would.

      To confirm: `JAX_PLATFORMS=cuda recipe-lint simulate -- python -c "import jax; print(jax.devices())"`.

  - id: runtime-device-failed
    severity: error
    summary: On a GPU there is a fallback to the CPU, an error, a hang or a wrong number.
    check: step-passes
    with: {step: device}
    decides: require-gpu
    message: "{summary}"
    fix: run `recipe-lint doctor` in this environment, to tell the package's fault from the machine's
    cases:
      from-host: *from-host
    doctor:
      order: 92
      fault-in: undecided
      follows-package-errors: true
      fix: >-
        run another CUDA program on that GPU, and `sudo dmesg | grep -i xid`; if they show
        nothing wrong, send this to {framework}'s packager
    explanation: |
      The device step runs a kernel, cuBLAS, cuFFT, cuSOLVER, cuSPARSE and cuDNN on each GPU,
      as far as the framework uses them, then copies between GPUs and a collective. It compares each
      result with NumPy's.

      To confirm: `JAX_PLATFORMS=cuda python -c "import jax.numpy as j; print(j.fft.fft(j.ones(8)))"`.

  - id: gpu-required
    severity: error
    summary: --require-gpu was given, and no GPU ran the device step.
    check: gpu-ran
    decides: require-gpu
    message: "no GPU ran the device step: {reason}"
    fix: remove that obstacle, which most often takes a machine with a working GPU, or leave out --require-gpu
    explanation: |
      Without a GPU the device step is skipped, which is no failure. `--require-gpu` is for the
      CI job that is meant to have one, so that it cannot pass by skipping.

      To confirm: `nvidia-smi`.
