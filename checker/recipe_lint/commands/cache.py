"""`recipe-lint cache`."""

import json
from pathlib import Path

import click

from recipe_lint.commands import flags
from recipe_lint.output.writing import emit
from recipe_lint.support import cache_usage
from recipe_lint.support.cache import cache_home
from recipe_lint.support.errors import CheckError
from recipe_lint.support.text import printable, size_text


@flags.command("cache")
@click.argument("action", type=click.Choice(["show", "trim", "clear"]), default="show")
@flags.option(
    "--limit SIZE", "For trim: what may stay, such as 200M.  [default: the cache's limit]"
)
@flags.output_options("text", "json")
def cache(action: str, limit: str | None, format_name: str, output: Path | None) -> int:
    """Show what the cache holds, trim it, or clear it.

    Trimming removes what has been unused for longest. The limit is RECIPE_LINT_CACHE_LIMIT, or 10G.
    """
    if limit is not None and action != "trim":
        raise CheckError("--limit goes with `recipe-lint cache trim`")
    usual = cache_usage.limit()
    most = usual if limit is None else cache_usage.parse_size(limit, "--limit")
    freed = (
        0 if action == "show" else cache_usage.trim(cache_home(), 0 if action == "clear" else most)
    )
    sizes = dict.fromkeys(cache_usage.FOLDERS, 0)
    for item in cache_usage.items(cache_home()):
        sizes[item.folder] += item.size
    total, home = sum(sizes.values()), str(cache_home())
    if format_name == "json":
        facts = {"path": home, "size": total, "limit": usual, "freed": freed, "folders": sizes}
        emit(json.dumps(facts, indent=2) + "\n", output)
        return 0
    lines = [f"removed {size_text(freed)}"] if action != "show" else []
    lines.append(f"{printable(home)}: {size_text(total)}, with a limit of {size_text(usual)}")
    lines += (
        f"  {name:<12}{size_text(size):>9}  {cache_usage.FOLDERS[name]}"
        for name, size in sizes.items()
        if size
    )
    emit("\n".join(lines) + "\n", output)
    return 0
