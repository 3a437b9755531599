format: 1

rules:
  - id: waiver-stale
    severity: warning
    summary: A waiver has expired, is blank, or matches nothing any more.
    check: waivers-in-use
    message: "the waiver of {rule} matches nothing, although the rule ran on its package"
    fix: remove the waiver, or correct its `package`, `file` and `about`
    cases:
      undecided:
        severity: note
        message: "the waiver of {rule} matches nothing in this run, which did not decide that rule"
        fix: remove the waiver, unless another run needs it
      other-package:
        severity: note
        message: "the waiver of {rule} is for no package of this run"
        fix: correct its `package` or remove it, unless another run needs it
      blank:
        message: "the waiver of {rule} has a blank {key}, and so matches nothing"
        fix: fill in {key}, or take the key out if the waiver is meant for all
      expired:
        message: "the waiver of {rule} expired on {expires}, and no longer holds"
        fix: fix the fault and remove the waiver, or give it a later date
    explanation: |
      A waiver that outlives its fault would hide the fault when it comes back. Every waiver
      that matches nothing in a run is reported. That is only a note where another run may need
      the waiver: its package was not checked, or its rule was left out, did not apply or could
      not be decided.

      To confirm: run the same check with `--no-config`, and look for the waived finding.

  - id: expectation-unmatched
    severity: warning
    summary: An entry under `expectations` matched no package of the run, or is blank.
    check: expectations-in-use
    message: "the expectation for {package} matched no package of this run"
    fix: give `package` a package's name or a shell pattern, with no version, or remove the entry
    cases:
      blank:
        message: "this expectation has a blank {key}, which holds no package to anything"
        fix: fill in {key}, or take the key out
      empty:
        message: this expectation demands nothing
        fix: give it `expect` or `gpu-arch`, or remove it
    explanation: |
      An expectation is what catches a CPU build where CUDA was wanted. With a misspelt name it
      would let that build pass in silence. This rule also runs when other rules are selected.
      To confirm: compare `package` with the names under `packages` in the JSON report.
