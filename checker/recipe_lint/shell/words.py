"""What a shell word expands to, and whether a test holds, as far as the variables are known."""

import operator
import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

from recipe_lint.model.recipe import COMPUTED, UNKNOWN
from recipe_lint.shell.syntax import skip

Variables = Mapping[str, str]
# True, False, or None where only the build can tell.
Truth = bool | None

# Among the variables if all of the variant's are. By custom only those are in lower case.
HAS_VARIANT = "the variant"
# What any script finds on Linux. A command's output stands under the name `$(command)`.
ON_LINUX = {
    "OSTYPE": "linux-gnu",
    "MACOSX_DEPLOYMENT_TARGET": "",
    "$(uname)": "Linux",
    "$(uname -s)": "Linux",
}
_LONGEST_VALUE = 16_384
_LONGEST_PATTERNED = 256
_DEEPEST = 20
_NAME = re.compile(r"\$([A-Za-z_]\w*|[0-9@*?#])")
_PARAMETER = re.compile(r"(\w+)(?:\[[@*]\])?(:?[-+=?]|%%?|##?|//?|:|$)(.*)", re.S)
_NUMERIC = ("-eq", "-ne", "-lt", "-le", "-gt", "-ge")


def computed(name: str = "") -> str:
    return f"{UNKNOWN}{COMPUTED}{name}{UNKNOWN}"


def expand(word: str, variables: Variables, inside: str = "", depth: int = 0) -> str:
    """Without its quotes, and with its variables filled in."""
    result, position = "", 0
    while position < len(word):
        name = _NAME.match(word, position)
        try:
            end = name.end() if name else position + 1
            end = end if name or word[position] == "(" else skip(word, position, inside)
        except ValueError:
            return result + computed()
        part, position = word[position:end], end
        if depth > _DEEPEST or len(result) > _LONGEST_VALUE:
            return result[:_LONGEST_VALUE] + computed()
        result += _value(name[1], variables) if name else _part(part, variables, inside, depth + 1)
    return result


def _part(part: str, variables: Variables, inside: str, depth: int) -> str:
    if part.startswith("${"):
        return _parameter(part[2:-1], variables, depth)
    if part.startswith(("$(", "`")):
        return variables.get(f"$({part.strip('$()` ')})", computed())
    if part.startswith('"'):
        return expand(part[1:-1], variables, '"', depth)
    if part.startswith("'") and not inside:
        return part[1:-1]
    return part[1:].strip("\n") if part.startswith("\\") else part


def _value(name: str, variables: Variables) -> str:
    return "" if _is_unset(name, variables) else variables.get(name, f"{UNKNOWN}{name}{UNKNOWN}")


def _is_unset(name: str, variables: Variables) -> bool:
    return name not in variables and name.islower() and HAS_VARIANT in variables


def _parameter(text: str, variables: Variables, depth: int) -> str:
    if not (match := _PARAMETER.fullmatch(text)):
        return computed()
    name, operation = match[1], match[2]
    value, argument = _value(name, variables), expand(match[3], variables, "", depth)
    is_set = bool(value) or not (operation.startswith(":") or _is_unset(name, variables))
    if operation[-1:] in ("", "-", "=", "?"):
        return value if is_set else argument
    if operation[-1] == "+":
        return computed(name) if value and not known_part(value) else argument * is_set
    if UNKNOWN in value + argument or len(value + argument) > _LONGEST_PATTERNED:
        return computed(name)
    return _edited(value, operation, argument)


def _edited(value: str, operation: str, argument: str) -> str:
    if operation == ":":
        span = re.fullmatch(r"([0-9]{1,4})(?::([0-9]{1,4}))?", argument)
        return value[int(span[1]) :][: int(span[2] or len(value))] if span else computed()
    if operation[0] == "/":
        old, _, new = argument.partition("/")
        is_plain = old and not re.search(r"[*?[]|^[#%]", old)
        return value.replace(old, new, -1 if operation == "//" else 1) if is_plain else computed()
    cuts = range(len(value) + 1)
    for cut in cuts if operation in ("#", "%%") else reversed(cuts):
        gone, kept = (value[:cut], value[cut:])[:: 1 if operation[0] == "#" else -1]
        if fnmatchcase(gone, argument):
            return kept
    return value


def known_part(value: str) -> str:
    return "".join(value.split(UNKNOWN)[::2])


def fits(value: str, pattern: str) -> Truth:
    if UNKNOWN in value + pattern or len(pattern) > _LONGEST_PATTERNED or "(" in pattern:
        return True if pattern == "*" else None
    return fnmatchcase(value, pattern)


def any_of(truths: Sequence[Truth]) -> Truth:
    return True if True in truths else None if None in truths else False


def negated(truth: Truth) -> Truth:
    return None if truth is None else not truth


def holds(words: Sequence[str], variables: Variables, depth: int = 0) -> Truth:
    """The words between `[[` and `]]`, or the arguments of `test`."""
    if depth > _DEEPEST:
        return None
    for joiners in (("||", "-o"), ("&&", "-a")):
        if (parts := _split(words, joiners))[1:]:
            truths = [holds(part, variables, depth + 1) for part in parts]
            is_or = "||" in joiners
            return any_of(truths) if is_or else negated(any_of(list(map(negated, truths))))
    match words:
        case ["!", *rest]:
            return negated(holds(rest, variables, depth + 1))
        case ["(", *inner, ")"]:
            return holds(inner, variables, depth + 1)
        case ["-v", name]:
            return True if known_part(variables.get(name, "")) else None
        case ["-z" | "-n", word] | [word]:
            value = expand(word, variables)
            has_text = True if known_part(value) else None if value else False
            return negated(has_text) if words[0] == "-z" else has_text
        case [left, sign, right]:
            return _compared(expand(left, variables), sign, right, variables)
    return None


def _split(words: Sequence[str], joiners: tuple[str, ...]) -> list[list[str]]:
    parts: list[list[str]] = [[]]
    depth = 0
    for word in words:
        depth += (word == "(") - (word == ")")
        if word in joiners and not depth:
            parts.append([])
        else:
            parts[-1].append(word)
    return parts


def _compared(left: str, sign: str, written: str, variables: Variables) -> Truth:
    right = expand(written, variables)
    if UNKNOWN in left + right:
        return None
    if sign in ("=", "==", "!="):
        is_quoted = re.fullmatch("\"[^\"]*\"|'[^']*'", written)
        truth = left == right if is_quoted else fits(left, right)
        return negated(truth) if sign == "!=" else truth
    if sign in _NUMERIC and re.fullmatch("[0-9]{1,9} [0-9]{1,9}", f"{left} {right}"):
        return bool(getattr(operator, sign[1:])(int(left), int(right)))
    # A regular expression from a recipe could take for ever, so only plain ones are tried.
    if sign == "=~" and (plain := re.fullmatch(r"(\^?)([\w.-]*?)(?:\.\*)?(\$?)", right[:99])):
        return bool(re.search(plain[0], left))
    return None
