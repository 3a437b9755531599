{
  description = "Checks that a built CUDA package can really use a GPU, on a machine that has none";

  inputs.nixpkgs.url = "github:NixOS/nixpkgs/nixos-unstable";

  outputs =
    { self, nixpkgs }:
    let
      forEachSystem = nixpkgs.lib.genAttrs [ "x86_64-linux" "aarch64-linux" ];
    in
    {
      packages = forEachSystem (system: rec {
        recipe-lint = nixpkgs.legacyPackages.${system}.callPackage ./nix/package.nix { };
        default = recipe-lint;
      });

      overlays.default = final: prev: rec {
        recipe-lint = final.callPackage ./nix/package.nix { };
        recipeLintHook = final.callPackage ./nix/hook.nix { inherit recipe-lint; };
        recipeLintTests = final.callPackage ./nix/tests.nix { inherit recipe-lint; };
      };
    };
}
