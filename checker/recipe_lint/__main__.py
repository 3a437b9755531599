from recipe_lint.commands.start import run

run()
