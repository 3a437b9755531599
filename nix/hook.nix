{
  cudaPackages,
  makeSetupHook,
  recipe-lint,
}:

makeSetupHook {
  name = "recipe-lint-hook";
  substitutions = {
    recipeLint = "${recipe-lint}/bin/recipe-lint";
    cudaCapabilities = toString cudaPackages.flags.cudaCapabilities;
  };
} ./hook.sh
