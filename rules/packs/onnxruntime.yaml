format: 1

frameworks:
  - name: onnxruntime
    added-later: true
    packages: [onnxruntime-gpu, onnxruntime]
    backends: onnxruntime/capi/libonnxruntime_providers_cuda.so
    own-libraries: libonnxruntime_providers_*.so
    # The core opens this one globally before any provider.
    preloads:
      - {paths: onnxruntime/capi/libonnxruntime_providers_shared.so, global: true}
    alternatives:
      - files: onnxruntime/capi/libonnxruntime_providers_*.so
        for-gpu: ["*_cuda.so", "*_shared.so"]

# Newer releases open cuDNN instead of linking it, and cannot do without it.
opens:
  - by: libonnxruntime_providers_cuda.so
    if-gpu-code: true
    libraries: [libcudnn]
