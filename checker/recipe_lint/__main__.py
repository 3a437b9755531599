from recipe_lint.cli.main import run

run()
