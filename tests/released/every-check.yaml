# Each released check with all of its `with` keys, and one rule with every key of a rule.
format: 1
rules:
- {id: my-binaries-intact, severity: note, summary: s, message: m, fix: f, check: binaries-intact}
- id: my-binaries-native
  severity: note
  summary: s
  message: m
  fix: f
  check: binaries-native
  with:
    cpu-words:
      x86_64: [x86-64]
- id: my-cuda-versions-agree
  severity: note
  summary: s
  message: m
  fix: f
  check: cuda-versions-agree
  with:
    cuda-packages: [cuda-version]
    cudnn:
      packages: [cudnn]
      floors:
        jax: {'>=0.4.26': '8.9'}
- id: my-devices-visible
  severity: note
  summary: s
  message: m
  fix: f
  check: devices-visible
  with:
    platforms: [cuda]
    nodes:
      ==0.4.31: [/dev/nvidia0]
- {id: my-driver-is-no-stub, severity: note, summary: s, message: m, fix: f, check: driver-is-no-stub}
- id: my-driver-not-a-stub
  severity: note
  summary: s
  message: m
  fix: f
  check: driver-not-a-stub
  with:
    names: [libcuda.so.1]
    folder: /run/opengl-driver/lib
    other-stores: [sample]
- {id: my-driver-present, severity: note, summary: s, message: m, fix: f, check: driver-present}
- id: my-driver-reachable
  severity: note
  summary: s
  message: m
  fix: f
  check: driver-reachable
  with:
    names: [libcuda.so.1]
    folder: /run/opengl-driver/lib
    other-stores: ['*/gnu/store']
- id: my-driver-works
  severity: note
  summary: s
  message: m
  fix: f
  check: driver-works
  with:
    errors:
      2: {name: CUDA_ERROR_OUT_OF_MEMORY, case: memory}
    oldest-driver: {11: '450'}
- id: my-gpu-archs-covered
  severity: note
  summary: s
  message: m
  fix: f
  check: gpu-archs-covered
  with:
    variables: [CUDA_COMPUTE_CAPABILITIES]
    oldest: {11: 35}
- {id: my-gpu-ran, severity: note, summary: s, message: m, fix: f, check: gpu-ran}
- id: my-libraries-resolve
  severity: note
  summary: s
  message: m
  fix: f
  check: libraries-resolve
  with: {cuda: true}
- {id: my-metadata-agrees, severity: note, summary: s, message: m, fix: f, check: metadata-agrees}
- id: my-no-faulty-version
  severity: note
  summary: s
  message: m
  fix: f
  check: no-faulty-version
  with:
    components:
    - packages: [cuda-nvcc*]
      versions: ==12.6.77
      problem: has a ptxas that miscompiles for the H100
      remedy: use 12.6.85 or later
      used-for: ptxas
      gpu-archs: <75
- id: my-no-rival-files
  severity: note
  summary: s
  message: m
  fix: f
  check: no-rival-files
  with:
    at-most-one: [jax_plugins/xla_cuda*/__init__.py]
    leftovers: [jax_plugins/~*cuda*]
- {id: my-one-copy-wins, severity: note, summary: s, message: m, fix: f, check: one-copy-wins}
- {id: my-pairs-work, severity: note, summary: s, message: m, fix: f, check: pairs-work}
- {id: my-providers-declared, severity: note, summary: s, message: m, fix: f, check: providers-declared}
- id: my-python-has-cuda-jax
  severity: note
  summary: s
  message: m
  fix: f
  check: python-has-cuda-jax
  with:
    oldest-gpu: {12: 50}
    default: 12
- id: my-registered-once
  severity: note
  summary: s
  message: m
  fix: f
  check: registered-once
  with:
    registries:
    - {what: abseil flag, library: libabsl_flags_reflection.so*, symbol-prefix: FLAGS_, merged-when-linked: true}
- id: my-required-files
  severity: note
  summary: s
  message: m
  fix: f
  check: required-files
  with:
    files:
    - path: [jax_plugins/xla_cuda*/xla_cuda_plugin.so]
      exports: GetPjrtApi
      holds-gpu-code: true
      if: jaxlib
      from: [jax-cuda*-pjrt]
- id: my-run-paths-relocatable
  severity: note
  summary: s
  message: m
  fix: f
  check: run-paths-relocatable
  with:
    allowed: [/run/opengl-driver*]
- {id: my-solvable, severity: note, summary: s, message: m, fix: f, check: solvable}
- {id: my-stack-not-executable, severity: note, summary: s, message: m, fix: f, check: stack-not-executable}
- id: my-step-passes-load
  severity: note
  summary: s
  message: m
  fix: f
  check: step-passes
  with: {step: load}
- id: my-step-passes-compile
  severity: note
  summary: s
  message: m
  fix: f
  check: step-passes
  with: {step: compile}
- id: my-step-passes-device
  severity: note
  summary: s
  message: m
  fix: f
  check: step-passes
  with: {step: device}
- id: my-symbols-bind
  severity: note
  summary: s
  message: m
  fix: f
  check: symbols-bind
  with:
    manylinux:
      '2.5': {GLIBCXX: 3.4.8}
    oldest-glibc: '2.17'
- {id: my-tools-resolve, severity: note, summary: s, message: m, fix: f, check: tools-resolve}
- {id: my-uses-cuda, severity: note, summary: s, message: m, fix: f, check: uses-cuda}
- {id: my-variables-harmless, severity: note, summary: s, message: m, fix: f, check: variables-harmless}
- id: my-versions-in-step
  severity: note
  summary: s
  message: m
  fix: f
  check: versions-in-step
  with:
    lockstep: [jaxlib]
    front: jax
    version-files: [jaxlib/version.py]
    version-pattern: (?m)^_release_version\b[^=\n]*= *["']([\d.]+)
- {id: my-waivers-in-use, severity: note, summary: s, message: m, fix: f, check: waivers-in-use}
- id: my-every-key
  aliases: [my-former-id]
  severity: warning
  summary: s
  explanation: e
  message: '{subject} {cuda} {problem} {files}'
  fix: {conda: f, pip: f, nix: f, any: f}
  check: required-files
  with:
    files:
    - {path: absent}
  when:
    framework: jax
    packages: [jaxlib]
    versions: '>=0.4,<9'
    cuda: true
    ecosystems: [conda, pip, nix]
  cases:
    default:
      message: m
      fix: f
      severity: note
      recipe-line: [python]
  recipe-line: [run]
  explains: [library-missing]
