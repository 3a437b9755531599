format: 1

frameworks:
  - name: numba
    added-later: true
    packages: numba
    # Threading layers. Without TBB and OpenMP it takes its own work queue.
    alternatives:
      - files: [numba/np/ufunc/tbbpool.*so, numba/np/ufunc/omppool.*so]
