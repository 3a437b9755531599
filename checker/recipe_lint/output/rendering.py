"""A report in any format. A format's module is imported only when it is asked for."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from recipe_lint.model.report import Report

FORMATS = ("text", "json", "sarif", "junit", "github", "markdown")


def render(report: "Report", name: str, colour: bool = False, recipe_dir: str = "recipe") -> str:
    if name == "json":
        from recipe_lint.output.json_report import render_json

        return render_json(report)
    if name == "sarif":
        from recipe_lint.output.sarif import render_sarif

        return render_sarif(report, recipe_dir)
    if name == "junit":
        from recipe_lint.output.junit import render_junit

        return render_junit(report)
    if name == "github":
        from recipe_lint.output.github import render_github

        return render_github(report, recipe_dir)
    if name == "markdown":
        from recipe_lint.output.markdown import render_markdown

        return render_markdown(report)
    from recipe_lint.output.text import render_text

    return render_text(report, colour)
