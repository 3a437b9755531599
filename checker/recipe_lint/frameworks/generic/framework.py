"""Any package, as the core sees it."""

from recipe_lint.frameworks.interface import Framework


class Generic(Framework):
    name, is_default = "generic", True


FRAMEWORK = Generic()
