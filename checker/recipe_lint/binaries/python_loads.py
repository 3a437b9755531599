"""The libraries and extensions that Python source loads, found by following it with `ast`.

Nothing is run. Both ways of a condition are followed unless it only asks for the platform, and a
loop is followed once, with all its items.
"""

import ast
import posixpath
import re
import warnings
from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from enum import IntEnum
from typing import NamedTuple

from recipe_lint.binaries import python_values as values
from recipe_lint.binaries.python_values import ANYTHING, Dotted, Function, Items, Scope, Value
from recipe_lint.support import limits

LOADERS = ("CDLL", "PyDLL", "LoadLibrary", "dlopen", "load_library", "load_op_library")
# A module with none of these neither loads a library nor says where one is.
LOADING_WORDS = (*LOADERS, '.so"', ".so'", ".so.")
_ON_LINUX = {"sys.platform": "linux", "os.name": "posix", "platform.system": "Linux"}
_DEEPEST_CALL = 6
# CPython takes quadratic time to parse an import with many dots.
_ENDLESS_NAME = re.compile(r"(?:\.[\s\\]*+\w++[\s\\]*+){100}")


class Certainty(IntEnum):
    # It may not run at all.
    CONDITIONAL = 0
    # It runs, and a handler catches its failure.
    CAUGHT = 1
    CERTAIN = 2


CONDITIONAL, CAUGHT, CERTAIN = Certainty


class PythonLoad(NamedTuple):
    # Alternatives, which may have unknown parts and patterns. An import has exactly one.
    paths: tuple[str, ...]
    is_global: bool
    # The file with the call or the import.
    module: str
    certainty: Certainty


class _TooMuchError(Exception):
    pass


class Follower:
    """Collects `loads`, in the order in which the code would make them."""

    def __init__(
        self, locate: Callable[[str], str | None], read: Callable[[str], str | None]
    ) -> None:
        """`locate` gives a module's file by its name, and `read` its text if it is followed."""
        self.loads: list[PythonLoad] = []
        # By file: its string constants. Comments and docstrings are none.
        self.constants: dict[str, set[str]] = {}
        self._locate, self._read = locate, read
        self._scopes: dict[str, Scope] = {}
        self._functions: list[Function] = []
        self._calling: list[ast.FunctionDef] = []
        self._work_left = limits.PYTHON_WORK
        self._certainty, self._imports_globally = CERTAIN, False

    def import_modules(self, names: Iterable[str]) -> None:
        with suppress(_TooMuchError, RecursionError):
            for name in names:
                self._certainty = CERTAIN
                self._import(name)

    def call_every_function(self) -> None:
        """With unknown arguments, to see what the imported modules could load later."""
        self._certainty = CONDITIONAL
        with suppress(_TooMuchError, RecursionError):
            for function in list(self._functions):
                self._call(function, [], {}, use_defaults=False)

    def _spend(self, work: int) -> None:
        self._work_left -= work
        if self._work_left < 0:
            raise _TooMuchError

    def _import(self, name: str) -> None:
        self._spend(len(name))
        if not name or name in self._scopes:
            return
        self._import(name.rpartition(".")[0])
        if name in self._scopes:  # Its package has imported it.
            return
        path = self._locate(name)
        scope = self._scopes[name] = ChainMap({"__name__": (name,)})
        if not path:
            return
        is_package = path.endswith("/__init__.py")
        scope["__file__"], scope["__path__"] = (path,), (Items((posixpath.dirname(path),)),)
        scope["__package__"] = (name if is_package else name.rpartition(".")[0],)
        if not path.endswith(".py"):
            self.loads.append(PythonLoad((path,), self._imports_globally, path, self._certainty))
        elif text := self._read(path):
            with self._at_most(CERTAIN):
                self._run(self._parse(text, path), scope)

    def _parse(self, text: str, path: str) -> list[ast.stmt]:
        self._spend(len(text) // 8)
        if module := _parsed(text):
            return module.body
        # Perhaps it is for a newer Python than ours. It may load whatever it names.
        if any(word in text for word in LOADERS):
            self.loads.append(PythonLoad((values.UNKNOWN,), False, path, CONDITIONAL))
            self.constants[path] = {text}
        return []

    @contextmanager
    def _at_most(self, certainty: Certainty) -> Iterator[None]:
        before = self._certainty
        self._certainty = min(before, certainty)
        yield
        self._certainty = before

    def _run(self, body: Sequence[ast.stmt], scope: Scope) -> bool:
        """Returns whether the block may have been left early."""
        may_have_left = False
        for statement in body:
            self._spend(1)
            if self._statement(statement, scope):
                may_have_left, self._certainty = True, CONDITIONAL
            if isinstance(statement, ast.Return | ast.Raise):
                break
        return may_have_left

    def _branch(
        self, body: Sequence[ast.stmt], scope: Scope, certainty: Certainty = CONDITIONAL
    ) -> bool:
        """What it assigns is one more alternative, unless it is certain to run."""
        inner = scope.new_child()
        with self._at_most(certainty):
            may_have_left = self._run(body, inner)
        for name, value in inner.maps[0].items():
            scope[name] = (
                value if certainty == CERTAIN else values.either([scope.get(name, ()), value])
            )
        return may_have_left

    def _statement(self, node: ast.stmt, scope: Scope) -> bool:
        match node:
            case ast.If():
                truth = self._truth(node.test, scope)
                ways = {True: [node.body], False: [node.orelse], None: [node.body, node.orelse]}
                left = [
                    self._branch(way, scope, CONDITIONAL if truth is None else CERTAIN)
                    for way in ways[truth]
                ]
                return any(left)
            case ast.For():
                self._assign(node.target, values.members(self._value(node.iter, scope)), scope)
                return self._branch(node.body, scope, CERTAIN)
            case ast.While():
                return self._branch(node.body, scope)
            case ast.With():
                calls = (item.context_expr for item in node.items)
                is_caught = any(_last_name(getattr(x, "func", x)) == "suppress" for x in calls)
                return self._branch(node.body, scope, CAUGHT if is_caught else CERTAIN)
            case ast.Try():
                is_caught = not all(isinstance(x.body[-1], ast.Raise) for x in node.handlers)
                left = [
                    self._branch(
                        [*node.body, *node.orelse], scope, CAUGHT if is_caught else CERTAIN
                    )
                ]
                left += [self._branch(handler.body, scope) for handler in node.handlers]
                return self._branch(node.finalbody, scope, CERTAIN) or any(left)
            case ast.Return():
                result = self._value(node.value, scope) if node.value else ()
                self._remember("return", result, scope)
            case ast.Import() | ast.ImportFrom():
                self._bind_imports(node, scope)
            case ast.FunctionDef() | ast.ClassDef():
                self._define(node, scope)
            case ast.Assign():
                result = self._value(node.value, scope)
                for target in node.targets:
                    self._assign(target, result, scope)
            case ast.AnnAssign(value=ast.expr() as assigned):
                self._assign(node.target, self._value(assigned, scope), scope)
            case ast.AugAssign():
                result = self._value(ast.BinOp(node.target, node.op, node.value), scope)
                self._assign(node.target, result, scope)
            case ast.Expr() if not isinstance(node.value, ast.Constant):
                self._value(node.value, scope)
        return isinstance(node, ast.Return | ast.Break | ast.Continue)

    def _remember(self, name: str, value: Value, scope: Scope) -> None:
        scope[name] = values.either([scope.get(name, ()), value])

    def _assign(self, target: ast.expr, value: Value, scope: Scope) -> None:
        if isinstance(target, ast.Name):
            scope[target.id] = value
        for each in target.elts if isinstance(target, ast.Tuple | ast.List) else ():
            self._assign(each, values.members(value), scope)

    def _define(self, node: ast.FunctionDef | ast.ClassDef, scope: Scope) -> None:
        """A class stands for its `__init__`."""
        is_class = isinstance(node, ast.ClassDef)
        nodes = [
            each
            for each in (node.body if is_class else [node])
            if isinstance(each, ast.FunctionDef)
        ]
        self._functions += (functions := [Function(each, scope, is_class) for each in nodes])
        scope[node.name] = tuple(f for f in functions if not is_class or f.node.name == "__init__")

    def _bind_imports(self, node: ast.Import | ast.ImportFrom, scope: Scope) -> None:
        if isinstance(node, ast.Import):
            for alias in node.names:
                self._import(alias.name)
                top = alias.name.partition(".")[0]
                scope[alias.asname or top] = (Dotted(alias.name if alias.asname else top),)
            return
        package = next(values.strings(scope["__package__"]), "").split(".")
        above = package[: len(package) - node.level + 1] if node.level else []
        self._import(module := ".".join(filter(None, (*above, node.module))))
        for alias in node.names:
            if alias.name == "*":
                public = self._scopes.get(module, {}).items()
                self._spend(len(public))
                scope.update({name: value for name, value in public if name[0] != "_"})
                continue
            if self._locate(f"{module}.{alias.name}"):
                self._import(f"{module}.{alias.name}")
            scope[alias.asname or alias.name] = self._attribute((Dotted(module),), alias.name)

    def _attribute(self, owner: Value, name: str) -> Value:
        def of(each: object) -> Value:
            if not isinstance(each, Dotted):
                return (
                    values.parents((each,))
                    if isinstance(each, str) and name == "parent"
                    else ANYTHING
                )
            if (dotted := f"{each.name}.{name}") in ("sys.platform", "os.name"):
                return (_ON_LINUX[dotted],)
            return self._scopes.get(each.name, ChainMap()).get(name, (Dotted(dotted),))

        return values.either(map(of, owner))

    def _truth(self, test: ast.expr, scope: Scope) -> bool | None:
        match test:
            case ast.Constant():
                return bool(test.value)
            case ast.UnaryOp(op=ast.Not()):
                return None if (truth := self._truth(test.operand, scope)) is None else not truth
            case ast.Compare(ops=[ast.Eq() | ast.NotEq() as operator], comparators=[right]):
                if sides := self._known_strings([test.left, right], scope):
                    return (sides[0] == sides[1]) == isinstance(operator, ast.Eq)
            case ast.Call(func=ast.Attribute(value=text, attr="startswith"), args=[start]):
                if sides := self._known_strings([text, start], scope):
                    return sides[0].startswith(sides[1])
            case _ if _last_name(test) == "TYPE_CHECKING":
                return False
            case _:
                self._value(test, scope)
        return None

    def _known_strings(self, nodes: Sequence[ast.expr], scope: Scope) -> list[str] | None:
        found = [list(values.strings(self._value(node, scope))) for node in nodes]
        is_known = all(len(x) == 1 and not set(x[0]) & {values.UNKNOWN, "*"} for x in found)
        return [each[0] for each in found] if is_known else None

    def _value(self, node: ast.expr, scope: Scope) -> Value:
        value = self._evaluate(node, scope)
        self._spend(1 + len(value) + sum(map(values.size_of, value)) // 64)
        return value

    def _evaluate(self, node: ast.expr, scope: Scope) -> Value:
        def each_of(nodes: Iterable[ast.expr]) -> list[Value]:
            return [self._value(each, scope) for each in nodes]

        match node:
            case ast.Constant(value=str(text)):
                self.constants.setdefault(_file_of(scope), set()).add(text)
                return (text,)
            case ast.Name():
                return scope.get(node.id, (Dotted(node.id),))
            case ast.Attribute():
                return self._attribute(self._value(node.value, scope), node.attr)
            case ast.Call():
                return self._result(node, scope)
            case ast.JoinedStr():
                return values.concatenated(*each_of(node.values))
            case ast.FormattedValue():
                return tuple(values.strings(self._value(node.value, scope)))
            case ast.BinOp(op=ast.Add()):
                return values.concatenated(*each_of([node.left, node.right]))
            case ast.BinOp(op=ast.Div()):
                return values.joined(*each_of([node.left, node.right]))
            case ast.BinOp(op=ast.Mod()):
                return values.formatted(self._value(node.left, scope), each_of([node.right]))
            case ast.BinOp(op=ast.BitOr()):
                return values.either(each_of([node.left, node.right]))
            case ast.BoolOp() | ast.IfExp():
                ways = node.values if isinstance(node, ast.BoolOp) else [node.body, node.orelse]
                with self._at_most(CONDITIONAL):
                    return values.either(each_of(ways))
            case ast.List() | ast.Tuple() | ast.Set():
                return (Items(values.either(each_of(node.elts))),)
            case ast.Dict():
                return (Items(values.either(each_of(node.values))),)
            case ast.Subscript():
                return values.members(self._value(node.value, scope))
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp():
                inner = scope.new_child()
                for loop in node.generators:
                    self._assign(loop.target, values.members(self._value(loop.iter, inner)), inner)
                with self._at_most(CONDITIONAL if any(x.ifs for x in node.generators) else CERTAIN):
                    return (Items(self._value(node.elt, inner)),)
        return ANYTHING

    def _result(self, call: ast.Call, scope: Scope) -> Value:
        name, receiver = _last_name(call.func), None
        if isinstance(call.func, ast.Attribute):
            owner = self._value(call.func.value, scope)
            callee = self._attribute(owner, name)
            receiver = None if any(isinstance(each, Dotted) for each in owner) else owner
        else:
            callee = self._value(call.func, scope)
        arguments = [self._value(each, scope) for each in call.args]
        keywords = {each.arg or "": self._value(each.value, scope) for each in call.keywords}
        if functions := [each for each in callee if isinstance(each, Function)]:
            with self._at_most(CONDITIONAL if callee[1:] else CERTAIN):
                return values.either([self._call(each, arguments, keywords) for each in functions])
        dotted = next((each.name for each in callee if isinstance(each, Dotted)), name)
        name, given = dotted.rpartition(".")[2], [*arguments, *keywords.values()]
        flags = (each.name for value in given for each in value if isinstance(each, Dotted))
        is_global = any(flag.endswith("RTLD_GLOBAL") for flag in flags)
        if name in LOADERS and given:
            paths = tuple(dict.fromkeys(values.strings(given[0])))
            self.loads.append(PythonLoad(paths, is_global, _file_of(scope), self._certainty))
        elif name == "setdlopenflags":
            self._imports_globally = is_global
        elif name == "import_module" and len(arguments) == 1 and len(arguments[0]) == 1:
            self._import(module := next(values.strings(arguments[0])))
            return (Dotted(module),)
        elif dotted in _ON_LINUX:
            return (_ON_LINUX[dotted],)
        return values.result_of(name, receiver, arguments)

    def _call(
        self,
        function: Function,
        arguments: Sequence[Value],
        keywords: dict[str, Value],
        use_defaults: bool = True,
    ) -> Value:
        node = function.node
        if node in self._calling or len(self._calling) >= _DEEPEST_CALL:
            return ANYTHING
        names = [each.arg for each in (*node.args.posonlyargs, *node.args.args)]
        local = dict.fromkeys([*names, *(each.arg for each in node.args.kwonlyargs)], ANYTHING)
        defaults = zip(names[::-1], node.args.defaults[::-1] if use_defaults else (), strict=False)
        local |= {name: self._value(default, function.scope) for name, default in defaults}
        local |= dict(zip(names[function.is_method :], arguments, strict=False)) | keywords
        scope = function.scope.new_child(local | {"return": ()})
        self._calling.append(node)
        with self._at_most(CERTAIN):
            self._run(node.body, scope)
        self._calling.pop()
        return scope["return"]


def _last_name(node: ast.expr) -> str:
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def _file_of(scope: Scope) -> str:
    return next(values.strings(scope.maps[-1]["__file__"]), "")


def _parsed(text: str) -> ast.Module | None:
    if len(text) <= limits.PYTHON_BYTES and not _ENDLESS_NAME.search(text):
        with (
            suppress(SyntaxError, ValueError, MemoryError, RecursionError),
            warnings.catch_warnings(),
        ):
            warnings.simplefilter("ignore")
            return ast.parse(text)
    return None


def strings_in(text: str) -> set[str]:
    """The string constants of Python source."""
    nodes = ast.walk(module) if (module := _parsed(text)) else ()
    return {x.value for x in nodes if isinstance(x, ast.Constant) and isinstance(x.value, str)}
