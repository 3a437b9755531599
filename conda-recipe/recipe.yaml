# Build with: rattler-build build --recipe conda-recipe
context:
  python_min: "3.11"

package:
  name: recipe-lint
  version: 0.2.0

source:
  path: ..
  filter:
    - checker/**
    - rules/**
    - pyproject.toml
    - README.md
    - LICENSE

build:
  number: 0
  noarch: python
  script:
    - python -m pip install . --no-deps --no-build-isolation
    # conda-forge does not have it, and --runtime must not run without it.
    - env -u PIP_NO_INDEX python -m pip install --no-deps --only-binary=landlockpy landlockpy==0.2.0
  python:
    entry_points:
      - recipe-lint = recipe_lint.commands.start:run

requirements:
  host:
    - python ${{ python_min }}.*
    - hatchling >=1.26
    - pip
  run:
    - python >=${{ python_min }}
    - backports.zstd >=1.1
    - click >=8.2
    - conda-package-handling >=2.6
    - conda-package-streaming >=0.13
    - jinja2 >=3.1.6
    - msgspec >=0.19
    - networkx >=3.2
    - packaging >=24
    - py-rattler >=0.26
    - pyelftools >=0.31
    - pyyaml >=6
    - requests >=2.31
    - rich >=13.7
    - uv >=0.8
  # Only for rendering a recipe.yaml. Not every mirror of conda-forge has it.
  run_constraints:
    - py-rattler-build >=0.70

tests:
  - script:
      - recipe-lint explain pjrt-plugin-missing
      - recipe-lint "$PREFIX" --package recipe-lint

about:
  summary: Checks that a built CUDA package can really use a GPU, on a machine that has none
  license: Apache-2.0
  license_file: LICENSE
