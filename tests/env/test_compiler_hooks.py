"""Each way in which `rally_env.compiler` extends Numba still takes effect.

Most are overrides of private methods. After a rename in Numba they would be skipped in silence.
"""

import gc
from unittest.mock import Mock

import numba
import numpy as np
import pytest
from numba.core.codegen import JITCPUCodegen

from rally_env import authoring
from rally_env.compiler import jit, nonnegative
from rally_env.compiler.intrinsics import add_scaled, lowest_bit, nonzero_bits, record_at, scratch
from rally_env.compiler.jit import kernel, translated
from rally_env.core.state import Status, record

VECTOR = numba.typeof(np.zeros(1))
TILE = record([("numbers", "f4", (8,))])


@pytest.fixture(autouse=True)
def _empty_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("RALLY_CACHE_DIR", str(tmp_path))


def kernel_calling(item):
    @kernel("test")
    def call(numbers, index):
        return item(numbers, index)

    return call


def item_rule(mark, module="anyones"):
    def item(numbers, index):
        return numbers[index]

    item.__module__ = module
    return mark(item)


def llvm_of(rule, *arguments):
    with jit.compiling():
        return translated(rule, arguments).library.get_llvm_str()


@pytest.mark.parametrize("module", ["anyones", "rally_env.games.machbox.rules"])
def test_a_rules_decorator_and_not_its_module_says_how_it_indexes(module):
    inner = np.arange(6.0)[2:4]  # so that a stray index stays within our own memory
    for mark in (authoring.rule, jit.as_rule):
        checked = kernel_calling(item_rule(mark, module))
        assert checked(inner, -1) == 3
        with pytest.raises(IndexError):
            checked(inner, 2)
    unchecked = kernel_calling(item_rule(jit.rule, module))
    assert (unchecked(inner, -1), unchecked(inner, 2)) == (3, 4)
    assert kernel_calling(item_rule(nonnegative.rule, module))(inner, -1) == 1


def test_a_rule_by_itself_is_not_made_into_machine_code():
    with jit.compiling():
        compiled = translated(item_rule(jit.rule), (VECTOR, numba.int64))
    assert compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name) == 0


def test_a_rule_is_not_optimised_for_this_machine_since_it_may_become_webassembly():
    assert "alloca" in llvm_of(item_rule(jit.rule), VECTOR, numba.int64)


def test_a_kernels_copies_of_its_rules_are_private_when_it_is_optimised(monkeypatch):
    linkages, passes = [], Mock()
    passes.run = lambda module, _: linkages.extend(
        each.linkage.name for each in module.functions if "private_item" in each.name
    )
    item = item_rule(jit.big_rule)
    item.__qualname__ = "private_item"
    kernel_calling(item_rule(jit.rule))(np.arange(4.0), 2)  # so that Numba has compiled its own helpers
    monkeypatch.setattr(JITCPUCodegen, "_module_pass_manager", lambda *_, **__: (passes, None))
    assert kernel_calling(item)(np.arange(4.0), 2) == 2
    assert linkages == ["private"]


def test_inlining_and_noalias_reach_llvm_and_reference_counting_does_not():
    plain = llvm_of(item_rule(jit.big_rule), VECTOR, numba.int64)
    marked = llvm_of(jit.noalias(item_rule(jit.rule)), VECTOR, numba.int64)
    assert ("alwaysinline" in plain, "alwaysinline" in marked) == (False, True)
    assert marked.count("noalias") > plain.count("noalias")
    assert "NRT_" not in plain


def test_a_rule_is_translated_once_for_all_whole_numbers(monkeypatch):
    item, translations = item_rule(jit.rule), []
    monkeypatch.setattr(jit, "note_translation", translations.append)

    @kernel("test")
    def total(numbers, small):
        return item(numbers, small[0]) + item(numbers, 2) + item(numbers, Status.FINISHED)

    assert total(np.arange(4.0), np.int8([3])) == 6
    assert translations == [item]


def test_a_kernel_registers_rules_that_came_in_a_pickle_and_pauses_the_collector(monkeypatch):
    unregistered, collecting = item_rule(lambda function: function), []
    unregistered.inline = True
    monkeypatch.setattr(jit, "note_translation", lambda _: collecting.append(gc.isenabled()))
    assert kernel_calling(unregistered)(np.arange(4.0), 2) == 2
    assert (collecting, gc.isenabled()) == ([False], True)


def test_a_kernel_asks_our_cache(tmp_path):
    first, second = (kernel_calling(item_rule(jit.rule)) for _ in range(2))
    assert first(np.arange(4.0), 2) == second(np.arange(4.0), 2) == 2
    assert [len(each.stats.cache_hits) for each in (first, second)] == [0, 1]
    assert len(list(tmp_path.iterdir())) == 1


def test_the_intrinsics_compile_to_what_they_do_in_python():
    def mix(numbers, bits):
        total = scratch(TILE)
        add_scaled(total, total, np.float32(2), record_at(numbers, 1, TILE))
        add_scaled(record_at(numbers, 9, TILE), total, np.float32(1), total)
        return lowest_bit(bits)

    compiled, ours, pythons = kernel("test")(mix), np.arange(18, dtype="f4"), np.arange(18, dtype="f4")
    assert compiled(ours, 40) == mix(pythons, 40) == 3
    assert compiled(ours, 0) == mix(pythons, 0) == 64
    assert ours.tolist() == pythons.tolist() == [*range(9), *range(4, 36, 4), 17]
    assert "<8 x float>" in compiled.inspect_llvm(compiled.signatures[0])


def test_nonzero_bits_compiles_to_what_it_does_in_python():
    wide, numbers = record([("numbers", "f4", (64,))]), np.zeros(65, "f4")
    numbers[[0, 1, 2, 4, 64]] = 1, -2, -0.0, np.nan, 1e-40

    def bits(numbers):
        return nonzero_bits(record_at(numbers, 1, wide))

    assert kernel("test")(bits)(numbers) == bits(numbers) == 0b1001 - 2**63
