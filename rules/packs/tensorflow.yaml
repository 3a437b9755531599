format: 1

newest-known: {tensorflow: "2.22"}

frameworks:
  - name: tensorflow
    title: TensorFlow
    packages: [tensorflow-base, tensorflow, tensorflow-cpu, libtensorflow, libtensorflow-cc, libtensorflow-framework]
    installs:
      - {ecosystem: pip, majors: ">=12", how: 'run `pip install "tensorflow[and-cuda]"`, with no tensorflow-cpu installed'}
      - {ecosystem: conda, how: 'run `conda install -c conda-forge "tensorflow=*=cuda*"`'}
      - {ecosystem: nix, how: use tensorflowWithCuda}
    backends: [tensorflow/libtensorflow_cc.so*, lib/libtensorflow_cc.so*]
    own-libraries: [libtensorflow*.so*, _pywrap_*.so, lib_pywrap_*.so]
    core: tensorflow/python/_pywrap_tensorflow_internal.so
    probe: tensorflow
    opens-through: libtensorflow_framework.so*
    # Keras 3, the default from 2.16, compiles with XLA. Before that few programs did.
    tools:
      - {name: ptxas, path: bin/ptxas, program: true, versions: ">=2.16", packages: {pip: nvidia-cuda-nvcc, nix: cuda_nvcc}}
      - {name: libdevice, path: nvvm/libdevice/libdevice.10.bc, versions: ">=2.16", packages: {pip: nvidia-cuda-nvcc, nix: cuda_nvcc}}
    usual-builds:
      - ecosystem: conda
        packages: tensorflow-base
        libraries: [libcudart, libcublas, libcufft, libcusolver, libcusparse, libcudnn]
      - {ecosystem: conda, packages: tensorflow-base, versions: ">=2.16", tools: [ptxas, libdevice]}
    tool-roots:
      - {path: nvidia/cuda_nvcc, relative-to: site-packages}
      - {path: ., relative-to: prefix}

# Before 2.15 most of its stubs leave no mark in the binary.
opens:
  - by: libtensorflow_cc.so*
    if-gpu-code: true
    libraries: [libcudart, libcublas, libcublasLt, libcufft, libcusolver, libcusparse, libcudnn]

rules:
  - id: tensorflow-backend-missing
    severity: error
    summary: A CUDA build of TensorFlow has no libtensorflow_cc with GPU code.
    when: {packages: [tensorflow-base, libtensorflow-cc], versions: ">=2.12", cuda: true}
    check: required-files
    decides: expect
    with:
      by-release: true
      files:
        - path: [tensorflow/libtensorflow_cc.so*, lib/libtensorflow_cc.so*]
          holds-gpu-code: true
          from: libtensorflow-cc
    message: "{subject} is a CUDA build without a usable GPU backend: {problem}"
    fix: build with TF_NEED_CUDA=1 and Bazel's --config=cuda
    installed-fix:
      conda: run `conda install --force-reinstall {self}`, or else `conda update {self}`
      pip: run `pip install --force-reinstall --no-deps {self}`
    explains: [library-missing, metadata-mismatch]
    recipe-line: ['TF_NEED_CUDA=1', 'compiler\(.cuda.\)']
    explanation: |
      From 2.12, TensorFlow's GPU kernels are in `libtensorflow_cc.so`. Like XLA, it opens
      cuBLAS, cuFFT, cuSOLVER, cuSPARSE and cuDNN at run time, and uses the CPU if one is absent.

      To confirm: `python -c "import tensorflow as tf; print(tf.test.is_built_with_cuda())"`.
