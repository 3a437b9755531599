cuda_compiler:
- cuda-nvcc
cuda_compiler_version:
- 'None'
cxx_compiler:
- gxx
target_platform:
- linux-64
