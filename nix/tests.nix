# The `passthru` for a CUDA build. The GPU's test is not among `tests`, which any builder must pass.
{ recipe-lint, runCommand }:

target:
let
  check =
    name: flags: attributes:
    runCommand "${target.name}-${name}" ({ nativeBuildInputs = [ recipe-lint ]; } // attributes) ''
      # A builder has a terminal; this keeps the progress bar out of its log.
      TERM=dumb recipe-lint ${target} --expect cuda ${flags}
      touch $out
    '';
in
{
  tests = {
    cudaStatic = check "cuda-static" "" { };
    cudaRuntime = check "cuda-runtime" "--runtime" { };
  };
  gpuCheck = check "gpu-check" "--require-gpu" { requiredSystemFeatures = [ "cuda" ]; };
}
