format: 1

frameworks:
  - name: numba
    packages: numba
    # Threading layers. Without TBB and OpenMP it takes its own work queue.
    alternatives:
      - files: [numba/np/ufunc/tbbpool.*so, numba/np/ufunc/omppool.*so]
