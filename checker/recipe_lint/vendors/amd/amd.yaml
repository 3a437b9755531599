# ROCm's libraries, and how the rules differ for a ROCm build.
format: 1

# They name no wheels, since AMD publishes those only on its own index.
gpu-libraries:
  - {title: the HIP runtime, stems: [libamdhip64, libhiprtc*, librocm_kpack], platform: rocm}
  - {title: the HSA runtime, stems: [libhsa-*, libhsakmt, libamd_comgr*], platform: rocm}
  - {title: rocBLAS, stems: [librocblas, libhipblas, libhipblaslt], platform: rocm}
  - {title: rocFFT, stems: [librocfft, libhipfft*], platform: rocm}
  - {title: rocSOLVER, stems: [librocsolver, libhipsolver], platform: rocm}
  - {title: rocSPARSE, stems: [librocsparse, libhipsparse*], platform: rocm}
  - {title: rocRAND, stems: [librocrand, libhiprand], platform: rocm}
  - {title: MIOpen, stems: libMIOpen, platform: rocm}
  - {title: MIGraphX, stems: libmigraphx*, platform: rocm}
  - {title: RCCL, stems: librccl, platform: rocm}
  - {title: ROCm SMI, stems: [librocm_smi64, libamd_smi, librocm-core], platform: rocm}
  - {title: ROCm's profiler, stems: [librocprofiler*, libroctracer*, libroctx*], platform: rocm}
  - {title: ROCm's copies of system libraries, stems: librocm_sysdeps_*, platform: rocm}

vendor-packages:
  [rocm, "rocm-*", "amd-*-instinct", "hip-runtime-*", "rocr-*", "roct-*", "rocblas*", "rocfft*", "rocsolver*", "rocsparse*", "rocrand*",
   "hipblas*", "hipfft*", "hipsolver*", "hipsparse*", "hiprand*", "miopen*", "rccl*", "rocprofiler*"]

variants:
  - rule: cuda-backend-missing
    when: {platform: rocm, gpu: true}
    check: uses-cuda
    message: "{subject} is meant to use ROCm, but none of its binaries does"
    fix: {pip: "{install}", any: "turn HIP on in the build, and check that the build log shows hipcc"}
    installed-fix: "{install}"

  - rule: library-missing
    when: &rocm {platform: rocm}
    doctor:
      causes: {rules: runtime-load-failed, scope: linking}
      left-to-machine:
        message: this {framework} takes ROCm from the machine, and cannot find all of {libraries} there
        fix: >-
          install the release of ROCm {rocm} that this {framework} is built for, and add its lib
          folder to LD_LIBRARY_PATH
      not-installed:
        fix: {conda: "run `conda install {packages}`"}
      no-provider:
        fix: install {libraries}, and if need be add its folder to LD_LIBRARY_PATH

  - rule: cuda-version-mismatch
    when: *rocm
    message: "the ROCm majors disagree: {first}, but {second}"
    fix: &one-major use packages that are all built for one ROCm major
    installed-fix: *one-major

  - rule: gpu-arch-missing
    when: *rocm
    with:
      variables: [GPU_TARGETS, HIP_ARCHITECTURES, ROCM_ARCH]
    fix:
      nix: add {missing} to gpuTargets
      any: add {missing} to the build's list of architectures, and check that the list reaches the compiler
    cases:
      cpu-build:
        message: "{subject} is a CPU build, and so runs on no {missing}, which --gpu-arch asks for"
        fix: check the ROCm variant instead, or turn HIP on in the build
      no-code-file:
        message: "the GPU code of {binary} was moved to .kpack files, and there is none for {missing}"
        fix: &device install the package with the .kpack files for your GPU; AMD's wheels have extras such as device-gfx942
      dependency-code-file:
        severity: warning
        message: "{subject} uses {binary}, whose GPU code is in .kpack files, and there is none for {missing}"
        fix: *device
    doctor:
      fix: >-
        install a build of {framework} for this GPU. If it is an integrated one beside another,
        leave it out with ROCR_VISIBLE_DEVICES

  - rule: host-no-driver
    when: *rocm
    check: kfd-present
    message: "this machine has no /dev/kfd, through which ROCm reaches AMD's GPUs"
    fix: run `sudo modprobe amdgpu`; if there is still no /dev/kfd, look for the cause with `sudo dmesg | grep -iE 'amdgpu|kfd'`
    cases:
      no-card:
        message: this machine has no AMD GPU on its PCI bus, and so none behind /dev/kfd
        fix: use a machine with a GPU; on a cluster, run this inside a job that asks for one
      no-device:
        message: /dev/kfd is there, but has no GPU behind it
        fix: look for the cause with `sudo dmesg | grep -iE 'amdgpu|kfd'`; a new GPU needs a newer kernel
      container:
        message: this container was started without {nodes}
        fix: start it with `docker run --device /dev/kfd --device /dev/dri`, or `apptainer run --rocm`

  - rule: host-driver-broken
    when: *rocm
    check: kfd-usable
    cases:
      permission:
        message: this user may not open {nodes}
        fix: >-
          join the group that `ls -l /dev/kfd /dev/dri` shows, often render or video, and log in
          again; for a container, pass that group with --group-add
      withheld:
        message: "this process is kept from {nodes}, although the file mode allows it: likely by a cgroup"
        fix: >-
          ask the scheduler for a GPU, as with `srun --gpus=1`; start a container with
          `--device /dev/kfd --device /dev/dri`

  - rule: host-devices-hidden
    when: *rocm
    fix: run `unset {variable}`, or start it with the index of a GPU that `rocminfo` lists, counting from 0

  - rule: host-framework-without-gpu
    when: *rocm
    with: {but-not: [jaxlib, jax-*]}

  - rule: runtime-device-failed
    when: *rocm
    doctor:
      order: 92
      fault-in: undecided
      follows-package-errors: true
      fix: >-
        run `rocminfo`, and `sudo dmesg | grep -i amdgpu`; if they show nothing wrong, send this to
        {framework}'s packager
