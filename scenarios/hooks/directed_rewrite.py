"""Rewrites a module so that a directed run can pass over its errors and choose its branches.

The top level and each function that is aimed at is a scope, known by its first line (0 for the top level). Each way
through a branch is an arm. Arms are numbered in source order, so that a range stands for an arm and all within it.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from typing import Any

PILOT = "__pilot__"
SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
INNER_SCOPES = (*SCOPES, ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def code(source: str, place: ast.AST) -> Any:
    """One statement of our own, which counts as standing on the first line of `place`."""
    statement = ast.parse(source.replace("$", f"{PILOT}.")).body[0]
    for node in ast.walk(statement):
        vars(node).update(
            lineno=vars(place)["lineno"], end_lineno=vars(place)["lineno"], col_offset=0, end_col_offset=0
        )
    return statement


def own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    if not isinstance(node, INNER_SCOPES):
        for child in ast.iter_child_nodes(node):
            yield from own_nodes(child)


def bound_names(statements: Sequence[ast.AST]) -> set[str]:
    names = set()
    for node in (node for statement in statements for node in own_nodes(statement)):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.alias) and node.name != "*":
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, SCOPES):
            names.add(node.name)
    return names


def makes_call(*nodes: ast.AST) -> bool:
    return any(isinstance(inner, ast.Call) for node in nodes for inner in ast.walk(node))


class Scope(ast.NodeTransformer):
    """Statements have a method `on_…` each. The `visit_…` methods are for expressions."""

    def __init__(self, scope: int, lines: list[int], arms: dict[int, int]) -> None:
        self.scope, self.lines, self.arms, self.depth = scope, lines, arms, 0
        arms[scope] = 0

    def block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        rewritten: list[ast.stmt] = []
        for statement in statements:
            kind = type(statement).__name__.lower().replace("async", "")
            rewritten += getattr(self, f"on_{kind}", self.on_simple)(statement)
        return rewritten

    def is_aimed(self, node: Any) -> bool:
        return any(node.lineno <= line <= node.end_lineno for line in self.lines)

    def arm(self, branch: Any, statements: list[ast.stmt]) -> tuple[list[ast.stmt], tuple[int, int]]:
        """Its range is empty unless it, or the test of its branch, holds one of the lines."""
        first = self.arms[self.scope]
        self.arms[self.scope] += branch.lineno in self.lines or any(map(self.is_aimed, statements))
        self.depth += 1
        rewritten = self.block(statements)
        self.depth -= 1
        return rewritten, (first, self.arms[self.scope])

    def tolerant(self, statement: ast.stmt) -> list[ast.stmt]:
        names = "".join(f"{name} = " for name in sorted(bound_names([statement])))
        is_meant = isinstance(statement, (ast.Raise, ast.Assert))
        wrapper = code(f"try: pass\nexcept BaseException: {names}$tolerate({self.scope}, {is_meant})", statement)
        wrapper.body = [statement]
        return [wrapper]

    def evaluate(self, expression: ast.expr, place: ast.AST) -> list[ast.stmt]:
        assignment = code("__value__ = 0", place)
        assignment.value = self.visit(expression)
        return self.tolerant(assignment)

    def bind(self, target: ast.expr, place: ast.AST) -> list[ast.stmt]:
        assignment = code("_ = __value__", place)
        assignment.targets = [target]
        return self.tolerant(assignment)

    def on_simple(self, node: ast.stmt) -> list[ast.stmt]:
        is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        if is_docstring or isinstance(node, (ast.Global, ast.Nonlocal)) or getattr(node, "module", "") == "__future__":
            return [node]
        return self.tolerant(self.visit(node))

    def on_functiondef(self, node: Any) -> list[ast.stmt]:
        self.aim_within(node)
        return self.tolerant(node)

    on_classdef = on_functiondef

    def aim_within(self, node: Any) -> None:
        if not self.is_aimed(node):
            return
        if isinstance(node, ast.ClassDef):
            for member in node.body:
                if isinstance(member, SCOPES):
                    self.aim_within(member)
            return
        inner = [inner for statement in node.body for inner in own_nodes(statement)]
        shared = {name for it in inner if isinstance(it, (ast.Global, ast.Nonlocal)) for name in it.names}
        given = {it.arg for it in ast.walk(node.args) if isinstance(it, ast.arg)}
        # A forced branch may use a name that only another branch binds.
        names = "".join(f"{name} = " for name in sorted(bound_names(node.body) - shared - given))
        node.body = [code(f"{names}$made_up()", node), *Scope(node.lineno, self.lines, self.arms).block(node.body)]
        node.decorator_list.append(code(f"$found({node.lineno})", node).value)

    def on_if(self, node: ast.If) -> list[ast.stmt]:
        test = self.evaluate(node.test, node)
        (node.body, first), (node.orelse, second) = self.arm(node, node.body), self.arm(node, node.orelse)
        node.test = code(f"$branch({self.scope}, __value__, {first}, {second})", node).value
        return [*test, node]

    def on_while(self, node: ast.While) -> list[ast.stmt]:
        loop, test = code("while True: pass", node), self.evaluate(node.test, node)
        body, arm = self.arm(node, node.body)
        loop.body = [*test, code(f"if not $repeats({self.scope}, __value__, {arm}): break", node), *body]
        return [loop, *self.block(node.orelse)]

    def on_for(self, node: ast.For) -> list[ast.stmt]:
        source = self.evaluate(node.iter, node)
        body, arm = self.arm(node, node.body)
        loop = code(f"for __value__ in $items({self.scope}, __value__, {arm}): pass", node)
        loop.body, loop.orelse = self.bind(node.target, node) + body, self.block(node.orelse)
        return [*source, loop]

    def on_with(self, node: ast.With) -> list[ast.stmt]:
        body = self.block(node.body)
        for item in reversed(node.items):
            plain = code(f"with $entering({self.scope}, __value__) as __value__: pass", node)
            inner = self.bind(item.optional_vars, node) if item.optional_vars else []
            block = ast.copy_location(type(node)(items=plain.items, body=inner + body), node)
            body = [*self.evaluate(item.context_expr, node), block]
        return body

    def on_try(self, node: ast.Try) -> list[ast.stmt]:
        body, usual = self.arm(node, node.body)
        arms = [usual]
        for number, handler in enumerate(node.handlers, 1):
            handler.body, arm = self.arm(handler, handler.body)
            arms.append(arm)
            catches = code(f"$catches({number}, BaseException)", handler).value
            catches.args[1] = handler.type or catches.args[1]
            handler.type = catches
        node.body = [code(f"$fail({self.scope}, {arms})", node), *body]
        node.orelse, node.finalbody = self.block(node.orelse), self.block(node.finalbody)
        return [node]

    def on_match(self, node: Any) -> list[ast.stmt]:
        forced, arms = [], []
        for number, case in enumerate(node.cases):
            case.body, arm = self.arm(case.pattern, case.body)
            arms.append(arm)
            forced.append(code(f"match 0:\n case _ if __case__ == {number}: pass", case.pattern).cases[0])
            forced[-1].body = case.body
        subject = self.evaluate(node.subject, node)
        node.subject, node.cases = code("__value__", node).value, forced + node.cases
        return [*subject, code(f"__case__ = $choose({self.scope}, {arms})", node), node]

    def on_return(self, node: ast.Return) -> list[ast.stmt]:
        if node.value is None:
            return self.on_break(node)
        result = self.evaluate(node.value, node)
        node.value = code("__value__", node).value
        return result + self.on_break(node)

    def on_break(self, node: ast.stmt) -> list[ast.stmt]:
        """Under force, no branch leaves early: what follows is to run too."""
        leave = code(f"if not $is_forcing({self.scope}): pass", node)
        leave.body = [node]
        return [leave if self.depth else node]

    on_continue = on_break

    def steered(self, test: ast.expr) -> Any:
        call = code(f"$branch({self.scope}, 0, {self.arm(test, [])[1]}, {self.arm(test, [])[1]})", test).value
        call.args[1] = test
        return call

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        self.generic_visit(node)
        if makes_call(node.body, node.orelse):
            node.test = self.steered(node.test)
        return node

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        self.generic_visit(node)
        if makes_call(node.values[-1]):
            node.values[:-1] = map(self.steered, node.values[:-1])
        return node


def rewrite(module: ast.Module, lines: list[int]) -> dict[int, int]:
    """Returns how many arms each scope has."""
    arms: dict[int, int] = {}
    module.body = Scope(0, lines, arms).block(module.body)
    return arms
