"""What `-v` shows. A program that uses the API gets it from the logger `recipe_lint`."""

import logging

from recipe_lint.support.errors import redact


def _without_credentials(record: logging.LogRecord) -> bool:
    record.msg, record.args = redact(record.getMessage()), ()
    return True


log = logging.getLogger("recipe_lint")
log.addFilter(_without_credentials)
