# Each released section of facts, with all of its keys.
format: 1
frameworks:
- name: sample
  packages: [sample]
  companions: [sample]
  backends: [sample]
  own-libraries: [sample]
  cuda-marker: cuda([0-9]+)
  preloads:
  - paths: [sample]
    script: sample
    call: (?P<folder>a)(?P<libraries>b)
    global: true
  tools:
  - name: sample
    path: sample
    program: true
    versions: '>=1,<2'
    packages: {conda: sample, pip: sample, nix: sample}
  tool-roots:
  - {path: sample, relative-to: backend, versions: '>=1,<2'}
  - {path: sample, relative-to: site-packages, versions: '>=1,<2'}
  - {path: sample, relative-to: prefix, versions: '>=1,<2'}
  texts: [sample]
  probe: jax
cuda-libraries:
- title: sample
  stems: [libsample]
  stub: sample
  need: optional
  driver: true
  sonames: {12: 1}
  suffixes: ['1']
  always-versioned: true
  packages: {conda: sample, pip: sample, nix: sample}
  version-getter: sample
  version-scale: 1
  version-needs-driver: true
  not-older-than-built: true
opens:
- by: [sample]
  mentions: [sample]
  libraries: [sample]
  need: optional
  if-gpu-code: true
- by: [sample]
  mentions: [sample]
  libraries: [sample]
  need: several-gpus
  if-gpu-code: true
- by: [sample]
  mentions: [sample]
  libraries: [sample]
  need: required
  if-gpu-code: true
conda-packages:
  sample:
    files: [sample]
    depends: [sample]
    cuda: '>=12'
gpu-packages: [sample]
system-libraries:
- names: [sample]
  ecosystems: [conda, pip, nix]
  symbols: sample
  symbols-file: every-fact.symbols
inert-files: [sample]
