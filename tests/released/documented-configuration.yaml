format: 1
fail-on: warning
ignore: [metadata-mismatch]
severities:
  rpath-leak: error
expectations:
  - package: jaxlib
    expect: cuda12
    gpu-arch: [sm_80, sm_90]
waivers:
  - rule: executable-stack
    package: jaxlib
    file: "*/libvendored.so"
    reason: A prebuilt library; its makers have a fix under way.
    expires: 2099-06-30
