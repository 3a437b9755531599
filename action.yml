name: recipe-lint
description: Check that built CUDA packages can really use a GPU, on a runner that has none

inputs:
  targets:
    description: What to check, one target on each line
    default: build_artifacts
  arguments:
    description: More options for recipe-lint, separated by spaces
    default: ""
  recipe-dir:
    description: Where the recipe is in the repository, for annotations
    default: recipe
  sarif:
    description: A file to write a SARIF report to
    default: ""

outputs:
  exit-code:
    description: 0 for no errors, 1 for errors, 2 if the check could not be made
    value: ${{ steps.check.outputs.exit-code }}

runs:
  using: composite
  steps:
    # setup-python has no builds for many containers and self-hosted machines.
    - id: own
      name: Look for the runner's own Python
      shell: bash
      run: |
        usable='import ensurepip, sys, venv; sys.exit(sys.version_info < (3, 11))'
        for name in python3 python3.14 python3.13 python3.12 python3.11; do
          if "$name" -c "$usable" 2>/dev/null; then
            echo "python=$(command -v "$name")" >> "$GITHUB_OUTPUT"
            break
          fi
        done
    - id: python
      if: steps.own.outputs.python == ''
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false

    - name: Install recipe-lint
      shell: bash
      env:
        PYTHON: ${{ steps.own.outputs.python || steps.python.outputs.python-path }}
        DOWNLOADED: ${{ steps.python.outputs.python-path }}
      run: |
        # Outside GitHub's own folder, setup-python's build does not find its libpython.
        if [[ -n $DOWNLOADED ]]; then
          export LD_LIBRARY_PATH="${DOWNLOADED%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        fi
        "$PYTHON" -m venv --clear "$RUNNER_TEMP/recipe-lint"
        "$RUNNER_TEMP/recipe-lint/bin/python" -m pip install --quiet "$GITHUB_ACTION_PATH"

    # Inputs arrive as variables, so that the shell never reads them as code.
    - id: check
      name: Check the packages
      shell: bash
      env:
        TARGETS: ${{ inputs.targets }}
        ARGUMENTS: ${{ inputs.arguments }}
        RECIPE_DIR: ${{ inputs.recipe-dir }}
        SARIF: ${{ inputs.sarif }}
        DOWNLOADED: ${{ steps.python.outputs.python-path }}
      run: |
        if [[ -n $DOWNLOADED ]]; then
          export LD_LIBRARY_PATH="${DOWNLOADED%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        fi
        mapfile -t targets < <(grep -v '^[[:space:]]*$' <<< "$TARGETS")
        read -r -a options <<< "${ARGUMENTS//$'\n'/ }"
        if [[ -n $SARIF ]]; then options+=(--also "sarif=$SARIF"); fi
        summary=$(mktemp -p "$RUNNER_TEMP")
        status=0
        "$RUNNER_TEMP/recipe-lint/bin/recipe-lint" check --format github \
          --also "markdown=$summary" --recipe-dir "$RECIPE_DIR" \
          "${options[@]}" -- "${targets[@]}" || status=$?
        cat "$summary" >> "$GITHUB_STEP_SUMMARY"
        echo "exit-code=$status" >> "$GITHUB_OUTPUT"
        exit "$status"
