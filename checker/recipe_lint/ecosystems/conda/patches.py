"""Corrections to a channel's index, in the format of conda-forge-repodata-patches."""

import glob
from collections.abc import Sequence

import yaml

from recipe_lint.ecosystems.interface import Build
from recipe_lint.support.groups import grouped


def repodata_patch(builds: Sequence[tuple[Build, Sequence[str]]]) -> str:
    """One stanza for the builds of a platform that lack the same. It names each file."""
    stanzas = []
    groups = grouped(builds, lambda each: (each[0]["name"], each[0]["subdir"], tuple(each[1])))
    for (name, subdir, specs), members in groups.items():
        # conda-forge's linter wants a time limit on every stanza.
        newest = max(build.get("timestamp") or 0 for build, _ in members)
        files = [glob.escape(build["fn"]) for build, _ in members]
        condition = {"name": name, "subdir_in": subdir, "artifact_in": files}
        changes = [{"add_depends": spec.replace("$", "$$")} for spec in specs]
        stanzas.append({"if": condition | {"timestamp_lt": newest + 1}, "then": changes})
    return yaml.safe_dump_all(stanzas, sort_keys=False)
