# nixpkgs has no py-rattler, so this takes the wheel that its makers publish.
{
  autoPatchelfHook,
  fetchPypi,
  python3Packages,
  stdenv,
}:

let
  wheels = {
    x86_64-linux = {
      platform = "manylinux2014_x86_64.manylinux_2_17_x86_64";
      sha256 = "01f325df4a174af9f7ebdc286f2c8dcda71f9719d2c3a96c8d6768aa76714a6d";
    };
    aarch64-linux = {
      platform = "manylinux_2_28_aarch64";
      sha256 = "30b3a85d4b722cf4337834ccc6d614484de10ae95cb84e00582531f09147ed0a";
    };
  };
in
python3Packages.buildPythonPackage rec {
  pname = "py-rattler";
  version = "0.30.0";
  format = "wheel";

  src = fetchPypi {
    inherit version format;
    inherit (wheels.${stdenv.hostPlatform.system}) platform sha256;
    pname = "py_rattler";
    dist = "cp310";
    python = "cp310";
    abi = "abi3";
  };

  nativeBuildInputs = [ autoPatchelfHook ];
  buildInputs = [ stdenv.cc.cc.lib ];
  pythonImportsCheck = [ "rattler" ];
}
