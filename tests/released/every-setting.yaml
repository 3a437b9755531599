# Each released key of a configuration file.
format: 1
select: [library-missing, rpath-leak, onnxruntime-provider-missing, metadata-mismatch]
ignore: [metadata-mismatch]
fail-on: warning
severities: {rpath-leak: note}
expectations: [{package: jaxlib, expect: cuda12, gpu-arch: [sm_80]}]
rules: [documented-rules.yaml]
waivers:
  - {rule: library-missing, reason: known, package: demo, file: "lib/*", about: "libgomp*", expires: 2999-01-01}
