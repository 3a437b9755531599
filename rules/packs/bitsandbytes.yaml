format: 1

newest-known: {bitsandbytes: "0.51"}

frameworks:
  - name: bitsandbytes
    packages: bitsandbytes
    # It loads the library that is named after PyTorch's CUDA version.
    alternatives:
      - files: [bitsandbytes/libbitsandbytes_cuda*, bitsandbytes/libbitsandbytes_rocm*, bitsandbytes/libbitsandbytes_xpu*]
        for-gpu: "*_cuda*"
        selected: "bitsandbytes/libbitsandbytes_cuda{major}{minor}.so"
        follows: &torch
          file: torch/version.py
          pattern: '(?m)^cuda\b[^=\n]*= *.(?P<major>\d+)\.(?P<minor>\d+).'
        versions: "<0.50"
        ecosystems: pip
      - files: [bitsandbytes/libbitsandbytes_cuda*, bitsandbytes/libbitsandbytes_rocm*, bitsandbytes/libbitsandbytes_xpu*]
        for-gpu: "*_cuda*"
        selected:
          - "bitsandbytes/libbitsandbytes_cuda{major}{minor}.so"
          - "bitsandbytes/libbitsandbytes_cuda{major}*.so"
        follows: *torch
        versions: ">=0.50"
        ecosystems: pip

rules:
  - id: bitsandbytes-backend-missing
    severity: error
    summary: bitsandbytes has no library for the CUDA version of the installed PyTorch.
    when: {framework: bitsandbytes, ecosystems: pip}
    check: selected-alternative-exists
    message: "{subject} will load {binary} for the installed PyTorch, and does not have it"
    fix: run `pip install --upgrade bitsandbytes`, or install a PyTorch for a CUDA version that it has
    explanation: |
      bitsandbytes ships one library for each CUDA version, and loads the one for PyTorch's. From
      0.50 another of the same major will do. The libraries for other versions and vendors are
      optional.

      To confirm: `python -m bitsandbytes`.
