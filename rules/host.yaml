# The rules of `recipe-lint doctor`. No other command judges the machine.
format: 1

rules:
  - id: host-jax-without-cuda
    severity: error
    summary: This Python has a JAX with no GPU backend, half a JAX, or nothing that uses a GPU.
    check: python-has-cuda-jax
    with:
      oldest-gpu: &oldest {12: 50, 13: 75}
      default: 12
    message: "{subject} is a CPU-only build, so this JAX cannot use any GPU"
    fix:
      pip: run `{python} -m pip install --upgrade "jax[cuda{major}]"`
      conda: run `CONDA_OVERRIDE_CUDA={major} conda install -c conda-forge jax "jaxlib=*=cuda*"`
      nix: "use `python3.withPackages (ps: [ (ps.jax.override { cudaSupport = true; }) ])`"
    cases:
      absent:
        message: "{python} cannot import {absent}"
    doctor: {order: 1}
    explanation: |
      `pip install jax` gives the CPU build, and so does conda on a machine where it sees no
      driver. The install line names the newest CUDA that the driver and every GPU support.

      To confirm: `python -m pip list | grep jax`, or `conda list jaxlib`.

  - id: host-framework-without-gpu
    severity: error
    summary: This Python has a CPU-only build of a framework other than JAX.
    check: framework-has-gpu
    with: {oldest-gpu: *oldest, default: 12, but-not: [jaxlib, jax-*]}
    message: "{subject} is a CPU-only build, so this {framework} cannot use any GPU"
    fix: "{install}"
    cases:
      beside:
        severity: warning
        message: "{subject} is a CPU-only build, and unlike {others} cannot use any GPU"
        fix: "if it is meant to, {install}"
    doctor: {order: 1}
    explanation: |
      conda gives the CPU build on a machine where it sees no driver, and some projects publish
      theirs under the plainer name. Beside another framework's GPU build it may well be meant, and
      is only a warning.

      To confirm: `python -m pip list`, or `conda list`, which shows each build string.

  - id: host-no-driver
    severity: error
    summary: There is no driver library, or there are no device nodes.
    check: driver-present
    message: "this machine has no NVIDIA driver: there is no libcuda.so.1 that can drive a GPU"
    fix: install your distribution's NVIDIA driver and reboot; `nvidia-smi` should then list the GPU
    cases:
      no-card:
        message: "this machine has no NVIDIA driver at work, and no NVIDIA GPU on its PCI bus"
        fix: use a machine with a GPU; on a cluster, run this inside a job that asks for one
      other-vendor:
        message: "this machine's GPU is {vendor}'s, and this {framework} is built for {platform}"
        fix: "{install}"
      unreached:
        message: the driver's libcuda.so.1 is in {folder}, where the loader does not look
        fix: add {folder} to LD_LIBRARY_PATH
      no-library:
        message: NVIDIA's kernel module is loaded, but the loader finds no libcuda.so.1 for it
        fix:
          nix: run Python through nixGL or nixglhost, which pass the machine's driver on to Nix programs
          any: >-
            install the driver's CUDA library in the module's version (libcuda1 on Debian,
            libnvidia-compute-NNN on Ubuntu), then run `sudo ldconfig`
      no-module:
        message: the driver's library is installed, but NVIDIA's kernel module is not loaded
        fix: >-
          run `sudo modprobe nvidia`. If that fails, the module was likely not built for this
          kernel (`dkms status`), or Secure Boot refuses it (`mokutil --sb-state`)
      no-nodes:
        message: NVIDIA's kernel module is loaded, but there are no device nodes for a GPU
        fix: run `sudo nvidia-smi` once, which creates them; nvidia-persistenced does so at each boot
      nouveau:
        message: the GPU is driven by nouveau, which has no CUDA, and not by NVIDIA's driver
        fix: install your distribution's NVIDIA driver, which blacklists nouveau, and reboot
      container:
        message: "this container was started without GPUs: it has no working NVIDIA driver or device nodes"
        fix: >-
          on a host where `nvidia-smi` works, start it with `docker run --gpus all` or
          `apptainer run --nv`, or give the pod an nvidia.com/gpu limit
      container-variable:
        message: this container has no GPUs, likely because it was started with {setting}
        fix: >-
          start it with `docker run --gpus all -e NVIDIA_VISIBLE_DEVICES=all`, and confirm with
          `nvidia-smi -L`; changing the variable inside the container does nothing
      container-library:
        message: this container has a GPU's device nodes, but not the driver's libcuda.so.1
        fix: >-
          start it through the NVIDIA Container Toolkit (`--gpus all` instead of `--device`), with
          NVIDIA_DRIVER_CAPABILITIES=compute,utility
      wsl:
        message: WSL gets no NVIDIA GPU from Windows
        fix: >-
          install NVIDIA's driver in Windows, and none inside Linux; `wsl -l -v` must show
          version 2; then run `wsl --shutdown`
      nixos:
        fix: >-
          set hardware.graphics.enable = true and services.xserver.videoDrivers = [ "nvidia" ],
          run `sudo nixos-rebuild boot`, and reboot
    doctor: {order: 2, fault-in: machine, blocks-device: true}
    explanation: |
      No package brings the driver. It has three parts: the library libcuda.so.1, a kernel module,
      and the device nodes between them. A container gets all three from its host, when it starts.
      For ROCm there are only the module amdgpu and its nodes, /dev/kfd and /dev/dri.

      To confirm: `nvidia-smi -L`, `ls /dev/nvidia*` and `ldconfig -p | grep libcuda.so`.

  - id: host-driver-broken
    severity: error
    summary: The driver cannot be started or opened, or is too old for this build or its PTX.
    check: driver-works
    with:
      # CUresult in cuda.h.
      errors:
        2: {name: CUDA_ERROR_OUT_OF_MEMORY, case: memory}
        3: {name: CUDA_ERROR_NOT_INITIALIZED}
        46: {name: CUDA_ERROR_DEVICE_UNAVAILABLE, case: busy}
        100: {name: CUDA_ERROR_NO_DEVICE, case: no-device}
        101: {name: CUDA_ERROR_INVALID_DEVICE}
        102: {name: CUDA_ERROR_DEVICE_NOT_LICENSED, case: unlicensed}
        214: {name: CUDA_ERROR_ECC_UNCORRECTABLE}
        304: {name: CUDA_ERROR_OPERATING_SYSTEM}
        802: {name: CUDA_ERROR_SYSTEM_NOT_READY, case: not-ready}
        803: {name: CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, case: mismatch}
        804: {name: CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE, case: mismatch}
        805: {name: CUDA_ERROR_MPS_CONNECTION_FAILED, case: mps}
        806: {name: CUDA_ERROR_MPS_RPC_FAILURE, case: mps}
        807: {name: CUDA_ERROR_MPS_SERVER_NOT_READY, case: mps}
        808: {name: CUDA_ERROR_MPS_MAX_CLIENTS_REACHED, case: mps-full}
        809: {name: CUDA_ERROR_MPS_MAX_CONNECTIONS_REACHED, case: mps-full}
        810: {name: CUDA_ERROR_MPS_CLIENT_TERMINATED, case: mps}
        999: {name: CUDA_ERROR_UNKNOWN, case: unknown}
      # "Minor Version Compatibility" in NVIDIA's CUDA Compatibility guide.
      oldest-driver: {11: "450", 12: "525", 13: "580"}
    message: "{call} {outcome}"
    fix: look for the cause with `nvidia-smi` and `sudo dmesg | grep NVRM`; then reboot, or reinstall the driver
    cases:
      unloadable:
        message: the driver's library {library} cannot be loaded
        fix: remove that file if it is a stray copy, and otherwise reinstall the driver
      no-device:
        message: "{call} {outcome}: the device nodes are there, but the driver finds no GPU behind them"
        fix: >-
          likely this job or container was not granted a GPU, or the GPU has dropped off the bus.
          Confirm with `nvidia-smi -L` and `sudo dmesg | grep NVRM`; then ask for a GPU, or reboot
      unknown:
        message: "{call} {outcome}, likely because nvidia_uvm is stuck, as happens after a suspend"
        fix: >-
          end every CUDA program, then run `sudo rmmod nvidia_uvm && sudo modprobe nvidia_uvm`,
          or reboot. Confirm with `sudo dmesg | grep -iE 'uvm|xid|suspend'`
      no-uvm:
        message: "{call} {outcome}, likely because there is no /dev/nvidia-uvm"
        fix: >-
          run `sudo nvidia-modprobe -u -c=0`, for a container on its host and before it starts.
          Confirm with `ls -l /dev/nvidia-uvm`
      permission:
        message: "{call} {outcome}: this user may not open {nodes}"
        fix: join the group that `ls -l /dev/nvidia*` shows, often video, and log in again
      withheld:
        message: >-
          {call} {outcome}: this process is kept from {nodes}, although the file mode allows it:
          likely by a cgroup
        fix: >-
          ask the scheduler for a GPU, as with `srun --gpus=1`. Start a container with `--gpus all`,
          and restart one that has lost its GPUs
      unlicensed:
        message: "{call} {outcome}: this virtual GPU has no licence"
        fix: >-
          confirm with `nvidia-smi -q | grep -i licen`; then have the administrator check
          `systemctl status nvidia-gridd` and the licence server
      mps:
        message: "{call} {outcome}: NVIDIA's Multi-Process Service (MPS), which shares this GPU, does not serve it"
        fix: >-
          check that CUDA_MPS_PIPE_DIRECTORY is that of the running nvidia-cuda-mps-control, and read
          the logs in /var/log/nvidia-mps or CUDA_MPS_LOG_DIRECTORY; then restart that daemon, or stop it
      mps-full:
        message: "{call} {outcome}: NVIDIA's Multi-Process Service (MPS) has no room for another client"
        fix: >-
          list its clients with `echo ps | nvidia-cuda-mps-control` and end one, or choose another
          GPU with CUDA_VISIBLE_DEVICES
      mismatch:
        message: "{call} {outcome}: the driver's library is {version}, and its kernel module {module}"
        fix: >-
          reboot, since the driver was likely upgraded while the old module stayed loaded. If
          `cat /proc/driver/nvidia/version` still differs from the library, reinstall the driver
      mismatch-shadowed:
        message: "{call} {outcome}: the library in {folder} is {version}, and the kernel module {module}"
        fix: take {folder} off the search path ({via}), so that the machine's own libcuda.so.1 is used
      not-ready:
        message: "{call} {outcome}, likely because the fabric manager for its NVSwitches is not running"
        fix: >-
          confirm with `systemctl status nvidia-fabricmanager`, and start it in the driver's own
          version
      hang:
        message: "{call} {outcome}; likely the GPU or its kernel module is stuck"
        fix: >-
          confirm with `timeout 60 nvidia-smi` and `sudo dmesg | grep -i xid`, then reboot. If
          the machine is only slow to start its GPUs, raise --timeout
      memory:
        message: "{call} {outcome}, likely because another process holds its memory"
        fix: >-
          find that process with `nvidia-smi` and end it, or choose another GPU with
          CUDA_VISIBLE_DEVICES. Another JAX holds less with XLA_PYTHON_CLIENT_PREALLOCATE=false
      busy:
        message: "{call} {outcome}, likely because its compute mode is exclusive or prohibited"
        fix: >-
          confirm with `nvidia-smi -q -d COMPUTE`; then end the process that has it, or choose
          another GPU with CUDA_VISIBLE_DEVICES
      too-old:
        message: "the driver is too old: it {found}, and this {framework} is built for CUDA {cuda}"
        fix: upgrade the driver to {needed} or later, or {install}
      old-for-nvrtc:
        message: "the driver supports CUDA up to {found}, and refuses the PTX that {framework} gets from NVRTC {made}"
        fix:
          conda: run `conda install cuda-version={found}`, or upgrade the driver to one for CUDA {made}
          any: install NVRTC {found}, or upgrade the driver to one for CUDA {made}
      old-for-ptx:
        message: "the driver supports CUDA up to {found}, and for this GPU {framework} has only PTX of CUDA {made}"
        fix: upgrade the driver to one for CUDA {made}, or install a build with machine code for this GPU
    doctor:
      order: 4
      fault-in: machine
      blocks-device: true
      causes: {rules: binary-corrupt, about: libcuda}
    explanation: |
      The driver is called directly, without any framework, in a child process with a time limit. If that
      fails, no CUDA program works here, whatever its packages. `nvidia-smi` uses another
      library, and may work all the same. Machine code runs on any driver of its CUDA major, but PTX
      needs one as new as the compiler that made it. On AMD, the user has to be allowed to open
      /dev/kfd and a GPU's node in /dev/dri.

      To confirm: `python -c "import ctypes; print(ctypes.CDLL('libcuda.so.1').cuInit(0))"`
      prints 0 on a healthy machine.

  - id: host-devices-hidden
    severity: error
    summary: A variable or an absent device node hides the GPUs.
    check: gpus-unmasked
    message: "{variable}={value} leaves no GPU visible"
    fix: run `unset CUDA_VISIBLE_DEVICES`, or start it with an index or UUID that `nvidia-smi -L` lists
    cases:
      empty:
        message: CUDA_VISIBLE_DEVICES is set and empty, which hides every GPU
        fix: run `unset CUDA_VISIBLE_DEVICES`; if a job scheduler set it, ask for a GPU in the job
      cut-short:
        severity: warning
        message: "'{entry}' in CUDA_VISIBLE_DEVICES={value} names no GPU, so the list ends there"
        fix: keep to the indices or UUIDs that `nvidia-smi -L` lists
    explains: [known-bad-version]
    doctor: {order: 5, fault-in: variables}
    explanation: |
      In each of these cases `nvidia-smi` works and the framework uses the CPU, often without a word.
      `nvidia-smi` ignores CUDA_VISIBLE_DEVICES, and jax looks for certain device nodes before
      it asks the driver.

      To confirm: `env | grep -E 'VISIBLE_DEVICES|JAX_PLATFORM'` and `ls /dev/nvidia*`.

  - id: host-variable-harmful
    severity: error
    summary: A variable such as LD_PRELOAD or XLA_FLAGS breaks the framework, or names nothing.
    check: variables-harmless
    message: "{variable} breaks {framework}: {summary}"
    fix: run `unset {variable}`, then put its entries back one at a time
    cases:
      absent:
        severity: warning
        message: "{variable} names {path}, which does not exist"
        fix: correct that path in {variable}, or take it out
    doctor: {order: 6, fault-in: variables}
    explanation: |
      XLA aborts on a flag that it does not know, and flags come and go between releases. A load
      or compile step that fails is run again without XLA_FLAGS, and without LD_PRELOAD. The
      variable is at fault if the failure goes with it.

      To confirm: `env -u XLA_FLAGS python -c "import jax.numpy as j; print(j.ones(1) + 1)"`.

  - id: host-peer-copy-broken
    severity: error
    summary: A copy between two GPUs gives zeros, or a collective hangs, for some pairs.
    check: pairs-work
    message: "{operations} fail between GPUs {pairs}, likely because PCIe ACS or the IOMMU is in the way"
    fix: >-
      confirm with `sudo lspci -vvv | grep ACSCtl` (SrcValid+ means on) and `nvidia-smi topo -m`;
      then turn ACS off in the BIOS, or boot with iommu=pt. Until then, keep those GPUs apart
      with CUDA_VISIBLE_DEVICES
    cases:
      collective:
        fix: >-
          confirm by running this again with NCCL_P2P_DISABLE=1, which is also a slower way
          round it; then turn ACS off in the BIOS, or boot with iommu=pt
    doctor: {order: 93, fault-in: machine}
    explanation: |
      GPUs write into each other's memory across the PCIe bus. Access control or address
      translation can drop those writes without an error, so that a copy gives zeros and a
      collective waits for ever. Which pairs fail depends on the switches between them.

      To confirm: NVIDIA's sample `simpleP2P`, or `all_reduce_perf` from nccl-tests.
