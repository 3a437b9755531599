"""A finding points at a line of its own output, or at none."""

import pytest

import recipe_lint
from fixtures.faulty import ERROR, WARNING, with_error, with_warning
from fixtures.packages import CondaPackage, write

RATTLER = """\
context:
  name: demo
recipe:
  name: ${{ name }}-split
outputs:
  - package:
      name: lib${{ name }}
    requirements:
      run:  # libdemo
        - zlib
  - if: cuda
    then:
      - tests:
          - requirements:
              run:
                - pytest
        package:
          name: ${{ name }}-cuda${{ gpu_major }}
        requirements:
          run:  # demo-cuda12
            - libdemo
      - package:
          name: "${{ name|lower }}"
        requirements:
          # run: is below
          run:  # demo
            - libdemo
  - package: {name: unreadable}
    requirements:
      run:
"""
CONDA_BUILD = """\
{% set name = "demo" %}
package:
  name: {{ name }}
requirements:
  run:  # demo
    - python
outputs:
- name: {{ name }}
{% if cuda %}
- name: lib{{ name }}  # [linux]
  requirements:
    run:  # libdemo
      - name: nothing
{% endif %}
- name: demo-bare
  script: bare.sh
- name: twin
  requirements:
    run:
- name: twin
  requirements:
    run:
"""


def line_of(tmp_path, name, files, rule=ERROR):
    package = with_warning(with_error(CondaPackage(tmp_path / name, name)))
    for file, text in ({"conda_build_config.yaml": "cuda: yes\n"} | files).items():
        write(package / f"info/recipe/{file}", text)
    (finding,) = recipe_lint.check(package.conda(), select=rule).findings
    return finding.recipe


@pytest.mark.parametrize(
    ("file", "text", "name"),
    [
        ("recipe.yaml", RATTLER, "libdemo"),
        ("recipe.yaml", RATTLER, "demo-cuda12"),
        ("recipe.yaml", RATTLER.replace("\n", "\r\n"), "demo"),
        ("parent/meta.yaml", CONDA_BUILD, "demo"),
        ("parent/meta.yaml", CONDA_BUILD, "libdemo"),
    ],
    ids=lambda value: value[:16].strip(),
)
def test_each_output_gets_its_own_line(tmp_path, file, text, name):
    line = line_of(tmp_path, name, {file: text, "meta.yaml": "requirements:\n  run:\n"})
    assert (line.file, line.text) == (file.removeprefix("parent/"), f"run:  # {name}")
    assert text.splitlines()[line.line - 1].strip() == line.text


@pytest.mark.parametrize("name", ["demo-bare", "twin", "stranger"])
def test_no_line_is_better_than_another_outputs(tmp_path, name):
    assert line_of(tmp_path, name, {"parent/meta.yaml": CONDA_BUILD}) is None


def test_an_outputs_own_script_comes_before_the_shared_one(tmp_path):
    files = {
        "parent/meta.yaml": CONDA_BUILD,
        "parent/build.sh": "export LDFLAGS=-s\n",
        "parent/bare.sh": "# LDFLAGS matter\nexport LDFLAGS=-g\n",
    }
    assert line_of(tmp_path, "demo-bare", files, WARNING)[:2] == ("bare.sh", 2)
    assert line_of(tmp_path, "libdemo", files, WARNING)[:2] == ("build.sh", 1)
