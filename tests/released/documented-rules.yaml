format: 1

frameworks:
  - name: onnxruntime
    packages: [onnxruntime, onnxruntime-gpu]
    backends: onnxruntime/capi/libonnxruntime_providers_cuda.so

opens:
  - by: libonnxruntime_providers_cuda.so
    libraries: [libcudnn]

rules:
  - id: onnxruntime-provider-missing
    severity: error
    summary: A CUDA build of ONNX Runtime has no CUDA provider.
    when: {framework: onnxruntime, cuda: true}
    check: required-files
    with:
      files:
        - path: onnxruntime/capi/libonnxruntime_providers_cuda.so
          exports: GetProvider
          holds-gpu-code: true
    message: "{subject} cannot use a GPU: {problem}"
    fix: {conda: "pass --use_cuda to build.py", any: "install onnxruntime-gpu"}
    recipe-line: ['build\.py']
