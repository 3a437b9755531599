"""Nix's derivations, as `.drv` files and as JSON, and the recipes that are made of them."""

import json

from recipe_lint.ecosystems.nix.derivations import Derivations, parse_derivations
from recipe_lint.ecosystems.nix.recipes import as_recipe
from recipe_lint.shell.options import options_in

_OWN, _JOINED, _NVCC = (
    f"/nix/store/{letter * 32}-{name}"
    for letter, name in zip(
        "ghi", ("demo-1.0", "cuda-joined", "cuda12.8-cuda_nvcc-12.8.9"), strict=True
    )
)
_ATTRIBUTES = {
    "name": "demo-1.0",
    "src": f"{_JOINED}/a.whl",
    "buildInputs": f"{_JOINED} {_NVCC}",
    "cmakeFlags": "-DUSE_CUDA:BOOL=TRUE",
    "installPhase": f'runHook postInstall\nln -s "{_NVCC}" $out',
    "postInstall": "[ -f a ] || exit 1",
}


def _shown(path: str, variables: dict, inputs: list[str]) -> dict:
    drvs = {f"{each}.drv": ["out"] for each in inputs}
    written = {"outputs": {"out": {"path": path}}, "inputDrvs": drvs, "system": "x86_64-linux"}
    return {f"{path}.drv": written | {"env": variables}}


def seeds() -> list[bytes]:
    head = f'[("out","{_OWN}","","")],[("{_JOINED}.drv",["out"])],[],"x86_64-linux","sh",[]'
    joined = _shown(_JOINED, {"paths": _NVCC}, [_NVCC])
    structured = {"__json": json.dumps(_ATTRIBUTES | {"env": {"A": [True, 1]}})}
    texts = []
    for variables in (_ATTRIBUTES, structured):
        pairs = ",".join(f"({json.dumps(k)},{json.dumps(v)})" for k, v in variables.items())
        document = _shown(_OWN, variables, [_JOINED]) | joined
        texts += [f"Derive({head},[{pairs}])", f'DrvWithVersion("xp-dyn-drv",{head},[{pairs}])']
        texts += [json.dumps(document), json.dumps({"derivations": document, "version": 4})]
    return [text.encode() for text in texts]


def parse(data: bytes) -> None:
    found = {each.file: each for each in parse_derivations(data, "a.drv")}
    for each in found.values():
        options_in(as_recipe(each, Derivations([], found.get), "a.drv").script)
