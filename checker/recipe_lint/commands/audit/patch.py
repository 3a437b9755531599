"""An audit's result as corrections to the channel's index."""

from collections import Counter

from recipe_lint.commands.audit.run import Audit, Row
from recipe_lint.support.credentials import redact_url
from recipe_lint.support.text import plural, printable


def render_patch(audit: Audit) -> str:
    """What no dependency mends is listed in comments, so that the file can be used as it is."""
    mended = [(row.build, specs) for row in audit.rows if (specs := _additions(row))]
    left = [f"  {row.report.target}: {why}" for row in audit.rows for why in _unmended(row)]
    comments = [f"From `recipe-lint audit {redact_url(audit.spec)}`."]
    caveats = Counter(filter(None, (row.report.details.get("static") for row in audit.rows)))
    comments += (f"In {plural(count, 'build')}: {caveat}." for caveat, count in caveats.items())
    comments += ["No change of dependencies mends these:", *left] if left else []
    comments += [] if mended else ["There is nothing to patch."]
    head = "".join(f"# {printable(line)}\n" for line in comments)
    return head + (audit.channel.patch(mended) if mended else "")


def _additions(row: Row) -> list[str]:
    return sorted({spec for finding in row.report.findings for spec in finding.adds})


def _unmended(row: Row) -> list[str]:
    if row.report.error:
        return [f"it cannot be read: {row.report.error}"]
    faults = (each for each in row.report.findings if each.severity != "note" and not each.line)
    return [f"{f.severity}[{f.rule}]: {f.message}" for f in faults if not f.adds]
