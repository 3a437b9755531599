"""`build-script-fails`: a script that is certain to exit with an error for this variant."""

from recipe_lint.checks.base import Context, DoesNotApply, Examined, Results, check
from recipe_lint.model.report import CannotTell, Hit

_MOST_SHOWN = 200


@check("script-succeeds", "metadata")
def script_succeeds(context: Context) -> Results:
    recipe = context.subject.packages[0].recipe if context.source.unbuilt else None
    if not recipe:
        yield DoesNotApply()
    elif failure := recipe.script.failure:
        commands = recipe.script.commands
        before = commands[: commands.index(failure)][-1:]
        said = (" ".join(each.words[1:])[:_MOST_SHOWN] for each in before if each.is_message)
        lines = (
            "the script was read along the branches that this variant takes",
            *(f"it would print: {each}" for each in said),
        )
        yield Hit({"command": failure.text}, None, lines, recipe=failure.line)
    elif recipe.script.gaps:
        yield CannotTell(recipe.script.gaps[0])
    else:
        yield Examined(len(recipe.script.commands), "command")
