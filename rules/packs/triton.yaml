format: 1

newest-known: {triton: "3.9"}

frameworks:
  - name: triton
    title: Triton
    packages: [triton, pytorch-triton]
    core: triton/_C/libtriton.so
    backends: triton/_C/libtriton.so
    compiles: true
    probe: triton
    own-libraries: libtriton.so
    # The wheel brings its own. conda-forge's takes the prefix's, and nixpkgs patches a path in.
    tools:
      - {name: ptxas, path: bin/ptxas, program: true, versions: ">=2.1", ecosystems: [pip, conda]}
      - {name: ptxas-blackwell, path: bin/ptxas-blackwell, program: true, versions: ">=3.6", ecosystems: pip}
      - {name: libdevice, path: lib/libdevice.10.bc, versions: ">=3", ecosystems: pip}
      # It compiles a helper in C when it first meets a GPU, and asks ldconfig where the driver is.
      - {name: cuda.h, path: include/cuda.h, versions: ">=3", ecosystems: [pip, conda]}
      - name: ldconfig
        path: sbin/ldconfig
        ecosystems: nix
        if-named:
          module: triton/backends/nvidia/driver.py
          string: /sbin/ldconfig
          unless: ["/run/opengl-driver/*", "/nix/store/*"]
        fix: patch libcuda_dirs() in backends/nvidia/driver.py to return ${addDriverRunpath.driverLink}/lib
    tool-roots:
      - {path: triton/backends/nvidia, relative-to: site-packages}
      - {path: triton/third_party/cuda, relative-to: site-packages, versions: "<3"}
      - {path: targets/x86_64-linux, relative-to: prefix}
      - {path: targets/sbsa-linux, relative-to: prefix}
      - {path: targets/ppc64le-linux, relative-to: prefix}

# Only its benchmarks compare with cuBLAS.
opens:
  - {by: libtriton.so, mentions: libcublas*.so*, need: optional}
