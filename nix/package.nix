{
  callPackage,
  lib,
  python3Packages,
}:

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
      jinja2
      (python3Packages.landlockpy or (callPackage ./landlockpy.nix { }))
      msgspec
      networkx
      packaging
      (python3Packages.py-rattler or (callPackage ./py-rattler.nix { }))
      pyelftools
      pyyaml
      requests
      rich
      uv
    ]
    ++ lib.optionals (python3Packages ? py-rattler-build) [ python3Packages.py-rattler-build ]
    ++ lib.optionals (pythonOlder "3.14") [ backports-zstd ];

  # Without it only a recipe.yaml cannot be rendered, and the report says so.
  pythonRemoveDeps = [ "py-rattler-build" ];

  # nixpkgs lags behind our floors, which matter only for packing an extracted conda package.
  pythonRelaxDeps = [
    "conda-package-handling"
    "conda-package-streaming"
  ];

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
