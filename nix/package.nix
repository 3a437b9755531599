{ lib, python3Packages }:

let
  inherit (builtins.fromTOML (builtins.readFile ../pyproject.toml)) project;
  about = builtins.readFile ../checker/recipe_lint/support/about.py;
  shipped = "/(checker|rules|pyproject.toml|README.md|LICENSE)(/.*)?";
in
python3Packages.buildPythonApplication {
  pname = project.name;
  version = builtins.head (builtins.match ''.*VERSION = "([^"]+)".*'' about);
  pyproject = true;

  src = builtins.path {
    name = "source";
    path = ../.;
    filter =
      path: _:
      baseNameOf path != "__pycache__"
      && builtins.match shipped (lib.removePrefix (toString ../.) path) != null;
  };

  build-system = [ python3Packages.hatchling ];

  dependencies =
    with python3Packages;
    [
      click
      conda-package-handling
      conda-package-streaming
      networkx
      packaging
      pyelftools
      pyyaml
      requests
      rich
    ]
    ++ lib.optionals (pythonOlder "3.14") [ backports-zstd ];

  # Only conda channels need it: solving, installing, and finding a build by its spec.
  pythonRemoveDeps = [ "py-rattler" ];

  pythonImportsCheck = [ "recipe_lint" ];

  # The test suite needs compilers, a Nix store of its own and the network.
  installCheckPhase = ''
    runHook preInstallCheck
    $out/bin/recipe-lint explain driver-unreachable
    runHook postInstallCheck
  '';

  meta = {
    inherit (project) description;
    license = lib.licenses.asl20;
    mainProgram = "recipe-lint";
    platforms = lib.platforms.linux;
  };
}
