# The example of docs/guides/feedstock.md. Its build script has a fault on purpose.
context:
  has_cuda: ${{ cuda_compiler_version != "None" }}
package:
  name: demo
  version: "1.0"
build:
  number: ${{ 200 if has_cuda else 0 }}
requirements:
  build:
    - cmake
    - ${{ compiler("cxx") }}
    - if: has_cuda
      then: ${{ compiler("cuda") }}
  host:
    - if: has_cuda
      then:
        - cuda-version ${{ cuda_compiler_version }}.*
        - cuda-cudart-dev
  run:
    - if: has_cuda
      then: __cuda
