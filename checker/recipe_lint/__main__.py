from recipe_lint.commands.main import run

run()
