# What differs inside a container image, or under --root. The driver comes from outside.
format: 1

variants:
  - rule: driver-stub
    when: &image {image: true}
    fix: >-
      take {stubs} off LD_LIBRARY_PATH and out of /etc/ld.so.conf.d, or remove {stub}, at the end of the
      step that links against it

  - rule: driver-pinned
    when: *image
    with:
      names: [libcuda.so.1, libcuda.so]
      others: libnvidia-ml.so.1
      folder: /run/opengl-driver/lib
      meant-in: cuda-compat*
      meant-folders: "*/compat*"
    message: "{binary} gets the image's own {copy}, which works only with that version of the kernel module"
    fix: install no driver in the image; the container runtime brings the machine's
    cases:
      compatibility:
        severity: warning
        message: >-
          {binary} gets NVIDIA's forward-compatibility driver {copy}, which fails on GeForce cards and beside a
          newer driver
        fix: take {package} off the search path; the container runtime adds it where it is needed

  - rule: cuda-library-missing
    when: *image
    cases:
      not-in-image:
        message: "{subject} takes {platform} from the image, which has no {library} where {binary} looks"
        fix: >-
          start from an image that has {it}, such as NVIDIA's cudnn-runtime or cudnn-devel for CUDA {cuda}, or
          install {package}

  - rule: cuda-tool-missing
    when: *image
    cases:
      not-in-image:
        message: "{subject} takes {platform} from the image, which has no {tool}"
        fix: start from NVIDIA's devel image for CUDA {cuda}, or add its cuda-nvcc package to this one
