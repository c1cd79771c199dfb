"""After any edit to what a kernel uses, the cache must not give the old machine code."""

from types import ModuleType

import pytest

from rally_env.compiler.fingerprint import fingerprint
from tests.helpers import python

HEADER = """
import collections, enum, math, sys, types, numba, numpy as np
from numba.extending import overload, overload_method, register_jitable
from rally_env.authoring import big_rule, record, rule
from rally_env.compiler.jit import kernel
"""
FOOTER = """
@rule
def outer(x): return {use}
@kernel("test")
def run(x): return outer(x)
"""

# A definition with EDIT in it, and how a rule uses it.
FOLLOWED = {
    "number": ("SIZE = EDIT", "SIZE"),
    "callee": ("@rule\ndef f(x): return EDIT", "f(x)"),
    "decorator": ("@(rule, big_rule)[EDIT - 1]\ndef f(x): return x", "f(x)"),
    "closure": ("f = (lambda n: rule(lambda x: n))(EDIT)", "f(x)"),
    "default": ("n = EDIT\n@rule\ndef f(x=n): return x", "f(x)"),
    "keyword default": ("n = EDIT\n@rule\ndef f(x, *, y=n): return y", "f(x)"),
    "library function": ("f = (math.sin, math.cos)[EDIT - 1]", "f(x)"),
    "same name in two libraries": ("f = (math.floor, np.floor)[EDIT - 1]", "f(x)"),
    "numba type": ("f = (numba.int8, numba.int16)[EDIT - 1]", "f(x)"),
    "long array": ("A = np.zeros(5000); A[2500] = EDIT", "A[x]"),
    "array in a record": (
        "A = np.zeros(1, record([('a', 'f8', (3,))])); A['a'] = 1 + EDIT / 1e12",
        "A[0].a[x]",
    ),
    "enum": ("E = enum.IntEnum('E', {'A': EDIT})", "E.A + x"),
    "enum member": ("A = enum.IntEnum('E', {'A': EDIT}).A", "A + x"),
    "tuple's order": ("P = collections.namedtuple('P', ['a b', 'b a'][EDIT - 1])(1, 2)", "P.a"),
    "tuple's defaults": ("P = collections.namedtuple('P', 'a b', defaults=[EDIT])", "P(x).b"),
    "module": ("m = types.ModuleType('m'); m.inner = types.ModuleType('i'); m.inner.N = EDIT", "m.inner.N"),
    "lazy module": ("m = types.ModuleType('m'); m.__getattr__ = {'N': EDIT}.get", "m.N"),
    "swapped rules": ("f, g = [rule(lambda x: 1), rule(lambda x: 2)][:: 3 - 2 * EDIT]", "f(x) - g(x)"),
}
NOT_FOLLOWED = {
    "vectorize": ("@numba.vectorize\ndef f(x): return EDIT", "f(x)"),
    "njit": ("@numba.njit\ndef f(x): return EDIT", "f(x)"),
    "jitable": ("@register_jitable\ndef f(x): return EDIT", "f(x)"),
    "overload": ("def f(x): ...\noverload(f)(lambda x: lambda x: EDIT)", "f(x)"),
    "overloaded method": (
        "overload_method(numba.types.Integer, 'rally_test')(lambda x: lambda x: EDIT)",
        "x.rally_test()",
    ),
    "overloaded library function": ("overload(math.isqrt)(lambda x: lambda x: EDIT)", "math.isqrt(x)"),
    "cfunc": ("f = numba.cfunc('int64(int64)')(lambda x: EDIT)", "f(x)"),
    "jitclass": ("@numba.experimental.jitclass([])\nclass C:\n  def __init__(self): pass", "C()"),
    "dict": ("D = {0: EDIT}", "D[x]"),
    "object": ("O = types.SimpleNamespace(n=EDIT)", "O.n"),
    "class": ("class C: n = EDIT", "C.n"),
    "in a tuple": ("T = (1, [EDIT])", "T[1][0]"),
    "module as a value": ("m = types.ModuleType('m'); m.N = EDIT", "(m if x else m).N * x * x + x"),
}


@pytest.fixture(autouse=True)
def _empty_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("RALLY_CACHE_DIR", str(tmp_path / "cache"))


def load(definition, use, edit):
    module = ModuleType("users_rules")
    exec(HEADER + definition.replace("EDIT", str(edit)) + FOOTER.format(use=use), vars(module))
    return module


@pytest.mark.parametrize("kind", FOLLOWED)
def test_an_edit_changes_the_fingerprint_and_nothing_else_does(kind):
    first, again, edited = (fingerprint(load(*FOLLOWED[kind], edit).run.py_func) for edit in (1, 1, 2))
    assert first.digest == again.digest != edited.digest
    assert first.obstacles == []


@pytest.mark.parametrize("kind", NOT_FOLLOWED)
def test_what_a_fingerprint_cannot_cover_is_an_obstacle(kind):
    assert fingerprint(load(*NOT_FOLLOWED[kind], 1).run.py_func).obstacles


def test_a_kernel_with_an_obstacle_works_is_not_cached_and_says_why(tmp_path, caplog):
    assert [load(*NOT_FOLLOWED["vectorize"], edit).run(0) for edit in (1, 2)] == [1, 2]
    assert not list(tmp_path.rglob("*.nbc"))
    assert "cannot follow changes to f in outer" in caplog.text


def test_a_global_with_the_name_of_an_attribute_is_no_obstacle():
    assert fingerprint(load("real = {}", "x.real", 1).run.py_func).obstacles == []


def test_the_same_rule_in_another_module_has_a_kernel_of_its_own():
    """Loading the first one's kernel would import its module."""
    one, other = (load(*FOLLOWED["number"], 1) for _ in range(2))
    other.outer.__module__ = "a_copy"
    assert fingerprint(one.run.py_func).digest != fingerprint(other.run.py_func).digest


def test_a_constant_that_changes_after_a_rule_was_compiled_does_not_reach_the_cache():
    rules = load("SIZE = EDIT\n@kernel('test')\ndef early(x): return outer(x)", "SIZE", 1)
    assert rules.early(0) == 1
    rules.SIZE = 2
    assert rules.run(0) == 1, "Numba keeps the rule as it first compiled it"
    assert load(*FOLLOWED["number"], 2).run(0) == 2


def test_every_kernel_of_a_built_in_game_can_be_cached(name):
    from rally_env import variant

    for observation in variant(name).engine.observations:
        assert fingerprint(variant(name, observation).kernels.step_all.serial.py_func).obstacles == []


@pytest.mark.slow
def test_a_file_that_is_edited_after_it_was_imported_does_not_poison_the_cache(tmp_path):
    source = HEADER + "@rule\ndef f(a, b): return a - b" + FOOTER.format(use="f(x, 1)")
    (file := tmp_path / "rules.py").write_text(source)
    edit = f"open('rules.py', 'w').write({source.replace('f(a, b)', 'f(b, a)')!r})"
    assert python(f"import rules; {edit}; print(rules.run(5))", file.parent, PYTHONDONTWRITEBYTECODE=1) == "4"
    assert python("import rules; print(rules.run(5))", file.parent, PYTHONDONTWRITEBYTECODE=1) == "-4"


@pytest.mark.slow
def test_two_edits_that_were_cached_by_separate_runs_can_be_loaded_by_one():
    def program(*edits):
        sources = [HEADER + f"SIZE = {edit}" + FOOTER.format(use="SIZE") for edit in edits]
        return f"for source in {sources!r}: exec(source); print(run(0), len(run.stats.cache_hits), end=' ')"

    assert [python(program(edit)) for edit in (1, 2)] == ["1 0", "2 0"]
    assert python(program(1, 2, 1)) == "1 1 2 1 1 1"
