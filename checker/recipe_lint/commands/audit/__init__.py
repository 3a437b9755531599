"""Every published build that matches a spec, against the rules."""

from recipe_lint.commands.audit.command import command as command
