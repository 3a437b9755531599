# nixpkgs has no landlockpy, so this takes the wheel that its makers publish.
{ fetchPypi, python3Packages }:

python3Packages.buildPythonPackage rec {
  pname = "landlockpy";
  version = "0.2.0";
  format = "wheel";

  src = fetchPypi {
    inherit pname version format;
    dist = "py3";
    python = "py3";
    abi = "none";
    platform = "any";
    sha256 = "c61b7fe84ead14ff6b091baa2e5f52c7b81e509571ebe5e707e92f1aaf90f2c9";
  };

  pythonImportsCheck = [ "landlockpy" ];
}
