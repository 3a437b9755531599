format: 1

rules:
  - id: waiver-stale
    severity: warning
    summary: A waiver has expired, or matches nothing any more.
    check: waivers-in-use
    message: "the waiver of {rule} matches nothing, although the rule ran on its package"
    fix: remove the waiver, or correct its package and file
    cases:
      expired:
        message: "the waiver of {rule} expired on {expires}, and no longer holds"
        fix: fix the fault and remove the waiver, or give it a later date
    explanation: |
      A waiver that outlives its fault would hide the fault when it comes back. One is not
      stale while any package of the run needs it, nor where its rule was left out, did not
      apply or could not be decided.

      To confirm: run the same check with `--no-config`, and look for the waived finding.
