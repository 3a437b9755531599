format: 1

newest-known: {jax: "0.12"}

frameworks:
  - name: jax
    title: JAX
    packages: [jaxlib, jax-cuda*-plugin, jax-cuda*-pjrt, jax-rocm*-plugin, jax-rocm*-pjrt]
    companions: [jax]
    installs:
      - {ecosystem: pip, how: 'run `pip install "jax[cuda{major}]"`'}
      - {ecosystem: pip, how: 'run `pip install "jax[cuda12]"`'}
      - ecosystem: pip
        platform: rocm
        majors: "7|10"
        how: >-
          run `pip install "jax[rocm{major}]"` with AMD's package index, or for the machine's ROCm
          `pip install jax-rocm{major}-plugin` in the version of jaxlib
      - ecosystem: pip
        platform: rocm
        how: >-
          run `pip install "jax[rocm]"` with AMD's package index, or for the machine's ROCm 7
          `pip install jax-rocm7-plugin` in the version of jaxlib
      - {ecosystem: conda, how: 'run `conda install -c conda-forge jax "jaxlib=*=cuda*" cuda-version={major}`'}
      - {ecosystem: nix, how: use jax with cudaSupport = true}
    plugin-packages: [jax-*-plugin, jax-*-pjrt, libtpu]
    plugin-files: jax_plugins/*.so
    backends:
      [jax_plugins/xla_cuda*/xla_cuda_plugin.so, jax_plugins/xla_rocm*/xla_rocm_plugin.so, jaxlib/xla_extension.so]
    own-libraries: [libjax_common.so, libjaxlib_mlir_capi.so]
    cuda-marker: '^(?:jax_plugins/xla_|jax[-_])cuda(\d+)'
    preloads:
      - script: jax_plugins/xla_cuda*/__init__.py
        call: '_load\("(?P<folder>\w+)",\s*\[(?P<libraries>[^\]]*)\]'
        paths: nvidia/{folder}/lib/{library}
    tools:
      - name: ptxas
        path: bin/ptxas
        program: true
        # From jax 0.12, XLA runs ptxas only if it cannot use this.
        replaced-by: nvJitLink
        packages: {pip: nvidia-cuda-nvcc, nix: cuda_nvcc}
      - {name: libdevice, path: nvvm/libdevice/libdevice.10.bc, packages: {pip: nvidia-cuda-nvcc, nix: cuda_nvcc}}
    # jax passes the first two to XLA. The others are XLA's CandidateCudaRoots, without the host's.
    tool-roots:
      - {path: nvidia/cu13, relative-to: site-packages, versions: ">=0.7"}
      - {path: nvidia/cuda_nvcc, relative-to: site-packages}
      - {path: jaxlib/cuda, relative-to: site-packages}
      - {path: ../nvidia/cuda_nvcc}
      - {path: ../../nvidia/cuda_nvcc}
      - {path: ../nvidia/cu13}
      - {path: ../../nvidia/cu13}
      - {path: cuda}
      - {path: ../../../.., versions: ">0.4.25"}
      - {path: ../../../../.., versions: ">0.4.25"}
    # From _check_cuda_versions: in jax_plugins/cuda/__init__.py, and before 0.6.1 in xla_bridge.py.
    library-floors:
      - {library: the CUDA runtime, versions: ">=0.4.26", at-least: "12.1"}
      - {library: cuBLAS, versions: ">=0.4.26", at-least: "12.1"}
      - {library: cuSPARSE, versions: ">=0.4.26", at-least: "12.1"}
      - {library: cuDNN, versions: ">=0.6.2", refuses: 9.10.0}
      - {library: cuDNN, versions: ">=0.6.2", at-least: 9.10.1, beside: {cuBLAS: ">=12.9"}, need: several-gpus}
      - {library: the CUDA runtime, versions: "<0.4.26", at-least-built: true}
      - {library: cuBLAS, versions: "<0.4.26", at-least-built: true}
      - {library: cuFFT, versions: "<0.4.26", at-least-built: true}
      - {library: cuSOLVER, versions: "<0.4.26", at-least-built: true}
      - {library: cuSPARSE, versions: "<0.4.26", at-least-built: true}
    # Since XLA's hermetic CUDA rules, a build against local libraries leaves out their versions.
    usual-builds:
      - ecosystem: conda
        packages: jaxlib
        versions: ">=0.4.32"
        libraries: libcudart
        bare-names: [libcublas, libcufft, libcusolver, libcusparse, libcupti, libcudnn, libnccl]
        tools: [ptxas, libdevice]
      - ecosystem: conda
        packages: jaxlib
        versions: "<0.4.32"
        libraries: &opened [libcudart, libcublas, libcufft, libcusolver, libcusparse, libcupti, libcudnn, libnccl]
        tools: ptxas
      - {ecosystem: nix, packages: jax-cuda*-plugin, libraries: *opened}
      - {ecosystem: nix, packages: jax-cuda*-pjrt, libraries: *opened, tools: [ptxas, libdevice]}
      - {ecosystem: nix, packages: jaxlib, versions: "<0.4.32", libraries: *opened, tools: ptxas}
    texts: &versions
      [jaxlib/version.py, jax_cuda*_plugin/version.py, jax_plugins/xla_cuda*/version.py,
       jax_rocm*_plugin/version.py, jax_plugins/xla_rocm*/version.py]
    probe: jax

rules:
  - id: pjrt-plugin-missing
    severity: error
    summary: A CUDA build of jaxlib 0.4.32 or later has no usable GPU plugin.
    when: {framework: jax, versions: ">=0.4.32", cuda: true}
    check: required-files
    decides: expect
    with:
      by-release: true
      files:
        - {path: jax_plugins/xla_cuda*/xla_cuda_plugin.so, exports: GetPjrtApi, from: jax-cuda*-pjrt}
        - {path: jax_plugins/xla_cuda*/__init__.py, from: jax-cuda*-pjrt}
        - {path: jax_cuda*_plugin/cuda_plugin_extension.so, if: jaxlib, from: jax-cuda*-plugin}
        - {path: jax_cuda*_plugin/_versions.so, if: jaxlib, from: jax-cuda*-plugin}
        - {path: jax_cuda*_plugin/_solver.so, if: jaxlib/gpu_solver.py, from: jax-cuda*-plugin}
        - {path: jax_cuda*_plugin/_sparse.so, if: jaxlib/gpu_sparse.py, from: jax-cuda*-plugin}
        - {path: jax_cuda*_plugin/_linalg.so, if: jaxlib/gpu_linalg.py, from: jax-cuda*-plugin}
        - {path: jax_cuda*_plugin/_prng.so, if: jaxlib/gpu_prng.py, from: jax-cuda*-plugin}
        - {path: jax_cuda*_plugin/_rnn.so, if: jaxlib/gpu_rnn.py, from: jax-cuda*-plugin}
        - {path: jax_cuda*_plugin/_triton.so, if: jaxlib/gpu_triton.py, from: jax-cuda*-plugin}
    message: "{subject} is a CUDA build without a usable GPU plugin: {problem}"
    fix:
      conda: >-
        build and install the jax-cuda-plugin and jax-cuda-pjrt wheels as well
        (--wheels=jaxlib,jax-cuda-plugin,jax-cuda-pjrt)
      pip: reinstall jax-cuda{cuda}-plugin and jax-cuda{cuda}-pjrt in the version of jaxlib
      nix: >-
        use jax with cudaSupport = true, and keep jax-cuda{cuda}-pjrt in the dependencies of
        jax-cuda{cuda}-plugin
    installed-fix: {conda: "run `conda install --force-reinstall {self}`, or else `conda update {self}`"}
    before-build:
      check: script-takes-steps
      with:
        by-release: true
        steps:
          - what: build the plugin's wheel
            packages: jaxlib
            command: 'build\.py'
            has: '--build_gpu_(kernel_)?plugin|--wheels[= ]\S*jax-cuda-plugin'
            from: jax-cuda*-plugin
          - what: build the PJRT wheel
            packages: jaxlib
            command: 'build\.py'
            has: '--build_gpu_(pjrt_)?plugin|--wheels[= ]\S*jax-cuda-pjrt'
            from: jax-cuda*-pjrt
          - what: install the plugin's wheel
            packages: jaxlib
            command: &install 'pip\S* (\S+ )?install|unzip|installer'
            has: 'jax.cuda\S{0,80}plugin|(jax.cuda|jax|[/ ])[-_0-9]*\*(\.whl)?( |$)'
            from: jax-cuda*-plugin
          - what: install the PJRT wheel
            packages: jaxlib
            command: *install
            has: 'jax.cuda\S{0,80}pjrt|(jax.cuda|jax|[/ ])[-_0-9]*\*(\.whl)?( |$)'
            from: jax-cuda*-pjrt
    explains: [metadata-mismatch]
    recipe-line: ['--wheels=', 'build/build\.py', 'pip install']
    doctor:
      causes: {rules: runtime-*}
      fix: install JAX into a new environment, and if that fails too, send this to its packager
    explanation: |
      Since 0.4.32 the GPU backend is no longer part of jaxlib's core. It is a plugin:
      `jax_plugins/xla_cudaNN/` with a library that exports `GetPjrtApi`, and
      `jax_cudaNN_plugin/` with its extensions. Without them JAX falls back to the CPU and
      exits 0, whatever other CUDA code the package holds.

      To confirm: `nm -D jax_plugins/xla_cuda*/xla_cuda_plugin.so | grep GetPjrtApi`.

  - id: jaxlib-core-missing
    severity: error
    stops-import: true
    summary: jaxlib lacks the extension that all its Python code imports.
    when: {packages: jaxlib}
    check: required-files
    with:
      by-release: true
      files:
        - path: [jaxlib/_jax.so, jaxlib/xla_extension.so, jaxlib/_jax.*.so, jaxlib/xla_extension.*.so]
    message: "{subject} cannot be imported: {problem}"
    fix: rebuild or reinstall jaxlib
    explains: [metadata-mismatch]
    recipe-line: ['pip install']
    explanation: |
      No binary links the core extension, so its absence shows in no library graph. It is
      `xla_extension.so` up to 0.6.0, and `_jax.so` after that.

      To confirm: `python -c "import jaxlib.xla_client"`.

  - id: plugin-conflict
    severity: error
    summary: Two CUDA plugins are installed, or what pip left of one.
    when: {framework: jax}
    check: no-rival-files
    with:
      at-most-one: jax_plugins/xla_cuda*/__init__.py
      leftovers: jax_plugins/~*cuda*
    message: "there are two CUDA plugins, {files}, and JAX can register only one"
    fix:
      pip: uninstall the jax-cudaNN-plugin and jax-cudaNN-pjrt of the CUDA major that you do not use
      nix: keep one of the jax-cudaNN-plugin packages in the environment
      any: remove the plugin of the CUDA major that you do not use
    cases:
      leftover:
        message: "{files} is left from an interrupted pip run, and JAX loads it as a second plugin"
        fix: delete {files} from site-packages
    explains: [cuda-version-mismatch]
    doctor: {order: 11, causes: {rules: runtime-*}}
    explanation: |
      JAX imports every module under `jax_plugins/`. A second CUDA plugin fails with
      "PJRT_Api already exists for device type cuda", and which of the two wins is chance.

      To confirm: `ls site-packages/jax_plugins`.

  - id: jax-version-skew
    severity: error
    summary: jax, jaxlib, the plugin and the PJRT package do not fit each other.
    when: {framework: jax}
    check: versions-in-step
    with:
      lockstep: [jaxlib, jax-cuda*-plugin, jax-cuda*-pjrt, jax-rocm*-plugin, jax-rocm*-pjrt]
      front: jax
      version-files: *versions
      version-pattern: '(?m)^_release_version\b[^=\n]*= *["'']([\d.]+)'
    message: "{core} does not fit {others}"
    fix:
      pip: install jax, jaxlib and the plugin in one command, such as `pip install -U "jax[cuda12]"`
      nix: take jax, jaxlib and the plugin from the same package set, and override them together
      conda: install jax and jaxlib in the same version, and remove any copy that pip added
    cases:
      twice:
        message: "there are two different jaxlibs: {core} and {others}"
        fix: {nix: "override jaxlib once for the whole package set, with packageOverrides"}
    doctor: {order: 10, causes: {rules: runtime-*}}
    explanation: |
      jaxlib ignores a plugin of any other version, with only a warning. jax refuses a jaxlib
      that is newer than itself or older than its minimum.

      To confirm: `python -m pip list | grep -i jax`.

variants:
  - rule: host-devices-hidden
    when: {framework: jax}
    check: devices-visible
    with:
      platforms: [cuda, gpu]
      # From backends() and expand_platform_alias() in jax/_src/xla_bridge.py.
      aliases: &aliases {gpu: [cuda, rocm]}
      provided-by: &tpu {tpu: [libtpu]}
      # From jax/_src/hardware_utils.py.
      nodes:
        "==0.4.31": [/dev/nvidia0, /dev/dxg]
        ">0.4.31": [/dev/nvidia0, /dev/nvidiactl, /dev/dxg]
    cases:
      platform:
        message: "{variable}={value} leaves {platform} out"
        fix: run `unset {variable}`, or set it to {gpu}
      platform-raises:
        message: "{variable}={value} makes jax raise: it must start every entry, and {entry} is not installed"
        fix: set {variable}={gpu},cpu with no spaces, or run `unset {variable}`
      platform-order:
        severity: warning
        message: "{variable}={value} makes {first} the default, so JAX uses a GPU only when told to"
        fix: put {gpu} first, or run `unset {variable}`
      old-jax:
        message: "{jax} skips CUDA unless there is {nodes}, and this GPU has another number"
        fix: upgrade jax to 0.4.33 or later, or give the container its GPU as /dev/nvidia0
      no-nodes:
        message: "{jax} skips CUDA unless there is {nodes}, although the driver sees a GPU"
        fix: make /dev/nvidiactl visible to this container or sandbox

  - rule: host-devices-hidden
    when: &rocm {framework: jax, platform: rocm}
    check: devices-visible
    with: {platforms: [rocm, gpu], built-in: [cpu, rocm], aliases: *aliases, provided-by: *tpu}

  - rule: host-jax-without-cuda
    when: {platform: rocm}
    with: {}
    fix: >-
      this machine's GPU is AMD's: run `{python} -m pip install --upgrade "jax[rocm]"` with AMD's package
      index, which brings ROCm. Or install ROCm 7, then `jax[rocm7-local]`, which brings only jax-rocm7-plugin

  - rule: pjrt-plugin-missing
    when: {framework: jax, platform: rocm, gpu: true, versions: ">=0.4.32"}
    check: required-files
    with:
      by-release: true
      files:
        - {path: jax_plugins/xla_rocm*/xla_rocm_plugin.so, exports: GetPjrtApi, from: jax-rocm*-pjrt}
        - {path: jax_plugins/xla_rocm*/__init__.py, from: jax-rocm*-pjrt}
        - {path: jax_rocm*_plugin/rocm_plugin_extension.so, if: jaxlib, from: jax-rocm*-plugin}
        - {path: jax_rocm*_plugin/_solver.so, if: jaxlib/gpu_solver.py, from: jax-rocm*-plugin}
        - {path: jax_rocm*_plugin/_sparse.so, if: jaxlib/gpu_sparse.py, from: jax-rocm*-plugin}
        - {path: jax_rocm*_plugin/_linalg.so, if: jaxlib/gpu_linalg.py, from: jax-rocm*-plugin}
        - {path: jax_rocm*_plugin/_prng.so, if: jaxlib/gpu_prng.py, from: jax-rocm*-plugin}
    message: "{subject} is a ROCm build without a usable GPU plugin: {problem}"
    fix:
      pip: reinstall jax-rocm{rocm}-plugin and jax-rocm{rocm}-pjrt in the version of jaxlib
      any: build and install the jax-rocm-plugin and jax-rocm-pjrt wheels as well

  - rule: plugin-conflict
    when: *rocm
    with:
      at-most-one: jax_plugins/xla_rocm*/__init__.py
      leftovers: jax_plugins/~*rocm*
    message: "there are two ROCm plugins, {files}, and JAX can register only one"
    fix: uninstall the jax-rocmN-plugin and jax-rocmN-pjrt of the ROCm release that you do not use

  - rule: jax-version-skew
    when: *rocm
    fix: install jax and jaxlib in the version of the ROCm plugin
