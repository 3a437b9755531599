# What the simulator can play. From NVIDIA's programming guide, data sheets and release notes.

# One card for each architecture. `also` are other cards of it that a user may name. `driver` is the
# first release that knows it, and `shared` the KiB of shared memory that a block may ask for.
cards:
  - {arch: 30, name: GTX 680, gib: 2, multiprocessors: 8, threads: 2048, shared: 48, driver: 450}
  - {arch: 35, name: K40, gib: 12, multiprocessors: 15, threads: 2048, shared: 48, driver: 450}
  - {arch: 37, name: K80, gib: 12, multiprocessors: 13, threads: 2048, shared: 48, driver: 450}
  - {arch: 50, name: M10, gib: 8, multiprocessors: 5, threads: 2048, shared: 48, driver: 450}
  - {arch: 52, name: M40, gib: 12, multiprocessors: 24, threads: 2048, shared: 48, driver: 450}
  - {arch: 60, name: P100, gib: 16, multiprocessors: 56, threads: 2048, shared: 48, driver: 450}
  - {arch: 61, name: P40, gib: 24, multiprocessors: 30, threads: 2048, shared: 48, driver: 450, also: [P4, GTX 1080]}
  - {arch: 70, name: V100, gib: 16, multiprocessors: 80, threads: 2048, shared: 96, driver: 450}
  - {arch: 72, name: Xavier, gib: 32, multiprocessors: 8, threads: 2048, shared: 96, driver: 450}
  - {arch: 75, name: T4, gib: 16, multiprocessors: 40, threads: 1024, shared: 64, driver: 450, also: [RTX 2080]}
  - {arch: 80, name: A100, gib: 40, multiprocessors: 108, threads: 2048, shared: 163, driver: 450, also: [A30]}
  - {arch: 86, name: A10, gib: 24, multiprocessors: 72, threads: 1536, shared: 99, driver: 455, also: [A10G, A40, RTX 3090]}
  - {arch: 87, name: Orin, gib: 32, multiprocessors: 16, threads: 1536, shared: 163, driver: 470}
  - {arch: 89, name: L4, gib: 24, multiprocessors: 58, threads: 1536, shared: 99, driver: 520, also: [L40, L40S, RTX 4090]}
  - {arch: 90, name: H100, gib: 80, multiprocessors: 132, threads: 2048, shared: 227, driver: 520, also: [H200, GH200]}
  - {arch: 100, name: B200, gib: 180, multiprocessors: 148, threads: 2048, shared: 227, driver: 570, also: [GB200]}
  - {arch: 103, name: B300, gib: 270, multiprocessors: 148, threads: 2048, shared: 227, driver: 580, also: [GB300]}
  - {arch: 110, name: Thor, gib: 128, multiprocessors: 20, threads: 1536, shared: 227, driver: 580}
  - {arch: 120, name: RTX 5090, gib: 32, multiprocessors: 170, threads: 1536, shared: 99, driver: 570}
  - {arch: 121, name: GB10, gib: 128, multiprocessors: 48, threads: 1536, shared: 99, driver: 580}

# Each release, with the newest CUDA and PTX that it supports. One between two is like the earlier.
drivers:
  - {release: 450, cuda: 11000, ptx: 70}
  - {release: 455, cuda: 11010, ptx: 71}
  - {release: 460, cuda: 11020, ptx: 72}
  - {release: 465, cuda: 11030, ptx: 73}
  - {release: 470, cuda: 11040, ptx: 74}
  - {release: 495, cuda: 11050, ptx: 75}
  - {release: 510, cuda: 11060, ptx: 76}
  - {release: 515, cuda: 11070, ptx: 77}
  - {release: 520, cuda: 11080, ptx: 78}
  - {release: 525, cuda: 12000, ptx: 80}
  - {release: 530, cuda: 12010, ptx: 81}
  - {release: 535, cuda: 12020, ptx: 82}
  - {release: 545, cuda: 12030, ptx: 83}
  - {release: 550, cuda: 12040, ptx: 84}
  - {release: 555, cuda: 12050, ptx: 85}
  - {release: 560, cuda: 12060, ptx: 85}
  - {release: 565, cuda: 12070, ptx: 86}
  - {release: 570, cuda: 12080, ptx: 87}
  - {release: 575, cuda: 12090, ptx: 88}
  - {release: 580, cuda: 13000, ptx: 90}
  - {release: 590, cuda: 13010, ptx: 91}
  - {release: 595, cuda: 13020, ptx: 92}

# By the end of its name in cuda.h: an attribute's number, and its value or the card's field.
# Features that the simulator does not have are zero. Any other attribute is refused.
attributes:
  MAX_THREADS_PER_BLOCK: [1, 1024]
  MAX_BLOCK_DIM_X: [2, 1024]
  MAX_BLOCK_DIM_Y: [3, 1024]
  MAX_BLOCK_DIM_Z: [4, 64]
  MAX_GRID_DIM_X: [5, 2147483647]
  MAX_GRID_DIM_Y: [6, 65535]
  MAX_GRID_DIM_Z: [7, 65535]
  MAX_SHARED_MEMORY_PER_BLOCK: [8, 49152]
  TOTAL_CONSTANT_MEMORY: [9, 65536]
  WARP_SIZE: [10, 32]
  MAX_PITCH: [11, 2147483647]
  MAX_REGISTERS_PER_BLOCK: [12, 65536]
  CLOCK_RATE: [13, 1500000]
  TEXTURE_ALIGNMENT: [14, 512]
  GPU_OVERLAP: [15, 1]
  MULTIPROCESSOR_COUNT: [16, multiprocessors]
  KERNEL_EXEC_TIMEOUT: [17, 0]
  INTEGRATED: [18, 0]
  CAN_MAP_HOST_MEMORY: [19, 1]
  COMPUTE_MODE: [20, 0]
  CONCURRENT_KERNELS: [31, 1]
  ECC_ENABLED: [32, 0]
  PCI_DEVICE_ID: [34, 0]
  TCC_DRIVER: [35, 0]
  MEMORY_CLOCK_RATE: [36, 1200000]
  GLOBAL_MEMORY_BUS_WIDTH: [37, 384]
  L2_CACHE_SIZE: [38, 4194304]
  MAX_THREADS_PER_MULTIPROCESSOR: [39, threads]
  ASYNC_ENGINE_COUNT: [40, 2]
  UNIFIED_ADDRESSING: [41, 1]
  PCI_DOMAIN_ID: [50, 0]
  COMPUTE_CAPABILITY_MAJOR: [75, major]
  COMPUTE_CAPABILITY_MINOR: [76, minor]
  STREAM_PRIORITIES_SUPPORTED: [78, 0]
  MAX_SHARED_MEMORY_PER_MULTIPROCESSOR: [81, shared_bytes]
  MAX_REGISTERS_PER_MULTIPROCESSOR: [82, 65536]
  MANAGED_MEMORY: [83, 1]
  MULTI_GPU_BOARD: [84, 0]
  HOST_NATIVE_ATOMIC_SUPPORTED: [86, 0]
  SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO: [87, 32]
  PAGEABLE_MEMORY_ACCESS: [88, 0]
  CONCURRENT_MANAGED_ACCESS: [89, 1]
  COOPERATIVE_LAUNCH: [95, 0]
  MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: [97, shared_bytes]
  HOST_REGISTER_SUPPORTED: [99, 1]
  PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES: [100, 0]
  DIRECT_MANAGED_MEM_ACCESS_FROM_HOST: [101, 0]
  VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED: [102, 1]
  HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED: [103, 0]
  MAX_BLOCKS_PER_MULTIPROCESSOR: [106, 16]
  GENERIC_COMPRESSION_SUPPORTED: [107, 0]
  GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED: [110, 0]
  RESERVED_SHARED_MEMORY_PER_BLOCK: [111, 0]
  MEMORY_POOLS_SUPPORTED: [115, 0]
  GPU_DIRECT_RDMA_SUPPORTED: [116, 0]
  CLUSTER_LAUNCH: [120, 0]
  DMA_BUF_SUPPORTED: [124, 0]
  IPC_EVENT_SUPPORTED: [125, 0]
  HANDLE_TYPE_FABRIC_SUPPORTED: [128, 0]
  NUMA_CONFIG: [130, 0]
  MULTICAST_SUPPORTED: [132, 0]
  MPS_ENABLED: [133, 0]
  HOST_NUMA_ID: [134, 0]
