format: 1

frameworks:
  - name: onnxruntime
    title: ONNX Runtime
    packages: [onnxruntime-gpu, onnxruntime]
    installs:
      - ecosystem: pip
        majors: ">=13"
        how: run `pip uninstall onnxruntime onnxruntime-gpu`, then `pip install "onnxruntime-gpu[cuda,cudnn]"`
      - ecosystem: pip
        majors: "==12"
        how: run `pip uninstall onnxruntime onnxruntime-gpu`, then `pip install "onnxruntime-gpu[cuda,cudnn]<1.27"`
      - {ecosystem: conda, how: 'run `conda install -c conda-forge "onnxruntime=*=*cuda*" cuda-version={major}`'}
      - {ecosystem: nix, how: use onnxruntime with cudaSupport = true}
    backends: onnxruntime/capi/libonnxruntime_providers_cuda.so
    own-libraries: libonnxruntime_providers_*.so
    probe: onnxruntime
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
