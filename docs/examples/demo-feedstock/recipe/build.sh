if [[ "$cuda_compiler_version" != "None" ]]; then
  cmake -B build $CMAKE_ARGS -DDEMO_CUDA=OFF -DCMAKE_CUDA_ARCHITECTURES="$CUDAARCHS"
else
  cmake -B build $CMAKE_ARGS
fi
cmake --build build --target install
