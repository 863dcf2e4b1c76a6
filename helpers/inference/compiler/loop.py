"""Compile traced arithmetic into a loop over trials, with LLVM.

NumPy needs a step of Python for each trial, and that is most of the cost of a learner. Here one
trial is the body of a loop in machine code. Each of its numbers is a vector with eight *lanes*, so
that eight sets of parameters go through their trials together.
"""

import ctypes
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import numpy as np
from llvmlite import ir

from .elementary import SPELT_OUT
from .tracing import Carried, Symbol, evaluate, in_order

LANES = 8
WHOLE, NUMBER = ir.IntType(64), ir.DoubleType()
VECTOR, BITS = ir.VectorType(NUMBER, LANES), ir.VectorType(WHOLE, LANES)
ARITHMETIC = {np.add: "fadd", np.subtract: "fsub", np.multiply: "fmul", np.divide: "fdiv"}
COMPARISONS = {np.equal: "==", np.not_equal: "!=", np.less: "<", np.less_equal: "<="}
COMPARISONS |= {np.greater: ">", np.greater_equal: ">="}
BUILT_IN = {np.absolute: "fabs"} | {f: f.__name__ for f in (np.sqrt, np.rint, np.floor, np.trunc)}
KNOWN = {*ARITHMETIC, *COMPARISONS, *BUILT_IN, np.where, "power of 2", "exponent"}
FRACTION_BITS, EXPONENT_BIAS = 52, 1023  # a double keeps its exponent, plus 1023, above 52 bits

Step = tuple[Any, ...]  # what to do, and then which earlier steps, or which input, to do it with


class Loop:
    """Adds up some traced `terms` over each person's trials.

    `steady` are the inputs that each call gives, such as parameters. The other inputs keep their
    own values, which go in a `table` that is shaped (people, trials, columns).
    """

    def __init__(self, terms: list[Any], steady: list[Symbol]) -> None:
        self._steps: dict[Step, int] = {("steady", k): k for k in range(len(steady))}
        self._places = {symbol: k for k, symbol in enumerate(steady)}
        self._steady = set(steady)
        self._read: list[np.ndarray] = []
        sums = [Carried() for _ in terms]
        for total, term in zip(sums, terms, strict=True):
            total.following = total + term
        order = in_order(terms)
        states = [*sums, *(symbol for symbol in order if isinstance(symbol, Carried))]
        self._places |= {state: self._step("carried", k) for k, state in enumerate(states)}
        for symbol in order:  # from the ground up, since long chains are too deep for recursion
            if symbol.function in KNOWN:
                self._place(symbol)
        following = tuple(self._place(state.following) for state in states)
        self.length = len(self._steps)
        # As bytes, it is quick to look up among those already compiled.
        self.program = pickle.dumps((tuple(self._steps), following, len(self._read)))
        self.table = np.stack(self._read, -1, dtype=float) if self._read else np.empty((1, 1, 0))
        del self._steps, self._places, self._steady, self._read

    def _step(self, *step: Any) -> int:
        """The place of a step in the program. One that is there already is not repeated."""
        return self._steps.setdefault(step, len(self._steps))

    def _place(self, value: Any) -> int:
        """Which step gives a value, once the program has all that it needs."""
        if not isinstance(value, Symbol):
            return self._step("constant", repr(float(value)))
        if value not in self._places:
            function, arguments = value.function, value.arguments
            is_text = any(isinstance(argument, str) for argument in arguments)
            if function in SPELT_OUT and not is_text:
                self._places[value] = self._place(SPELT_OUT[function](*arguments))
            elif function in KNOWN and not is_text:
                parts = list(map(self._place, arguments))
                parts = sorted(parts) if function in (np.add, np.multiply) else parts
                self._places[value] = self._step(function, *parts)
            else:  # a column, or something of columns that only NumPy can do
                self._places[value] = self._step("column", len(self._read))
                if not self._steady.isdisjoint(in_order([value])):
                    raise TypeError(f"{function} cannot be compiled.")
                self._read.append(evaluate(value))
        return self._places[value]

    def __call__(self, steady: np.ndarray, people: np.ndarray, count: int) -> np.ndarray:
        """The first `count` sums, as (count, rows). `steady` is (inputs, rows).

        Each row runs on the trials of one of the `people`. Eight rows of a person are quickest.
        """
        rows, (_, trials, width) = len(people), self.table.shape
        if rows % LANES:  # the last row fills the gap
            padded = np.minimum(np.arange(rows + -rows % LANES), rows - 1)
            steady, people = steady[:, padded], people[padded]
        given, firsts = np.ascontiguousarray(steady, float), people * np.int64(trials * width)
        sums = np.empty((count, len(people)))
        addresses = (array.ctypes.data for array in (given, firsts, self.table, sums))
        if rows:
            _compiled(self.program, count)(*addresses, len(people) // LANES, trials)
        return sums[:, :rows]


@lru_cache(maxsize=64)
def _compiled(program: bytes, sums: int) -> Any:
    """The loop as a function that Python can call, made for this processor."""
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    processor = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    steps, following, width = pickle.loads(program)
    # With no columns there is no real loop, but often a long body. It is not worth optimising.
    level = 1 if width else 0
    machine = llvm.Target.from_default_triple().create_target_machine(*processor, level, jit=True)
    module = llvm.parse_assembly(str(_Writer(steps, following, width, sums).module))
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(level))
    passes.getModulePassManager().run(module, passes)
    engine = llvm.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    signature = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 4, *[ctypes.c_int64] * 2)
    function: Any = signature(engine.get_function_address("run"))
    function.engine = engine  # which owns the machine code
    return function


def _needed(steps: tuple[Step, ...], following: tuple[int, ...], sums: int) -> list[Any]:
    """The steps that the first few sums depend on, in order, each with its place."""
    found, queue = set(), list(following[:sums])
    for place in queue:
        if place not in found:
            found.add(place)
            kind, *parts = steps[place]
            queue += parts if kind in KNOWN else [following[parts[0]]] if kind == "carried" else []
    return [(place, steps[place]) for place in sorted(found)]


class _Writer(ir.IRBuilder):
    """Writes a program in LLVM's language."""

    def __init__(
        self, steps: tuple[Step, ...], following: tuple[int, ...], width: int, sums: int
    ) -> None:
        arrays = [kind.as_pointer() for kind in (VECTOR, BITS, NUMBER, VECTOR)]
        signature = ir.FunctionType(ir.VoidType(), [*arrays, WHOLE, WHOLE])
        super().__init__(ir.Function(ir.Module(), signature, "run").append_basic_block())
        given, firsts, table, results, groups, trials = self.function.args
        needed = _needed(steps, following, sums)
        states = {k: self.alloca(VECTOR) for place, (kind, k, *_) in needed if kind == "carried"}
        with self.counting(groups) as group:

            def entry(array: Any, row: int) -> Any:
                return self.gep(array, [self.add(self.mul(WHOLE(row), groups), group)])

            first = self.load(entry(firsts, 0), align=8)
            starts = [self.extract_element(first, WHOLE(lane)) for lane in range(LANES)]
            values = {
                place: self.load(entry(given, k), align=8)
                for place, (kind, k, *_) in needed
                if kind == "steady"
            }
            for state in states.values():
                self.store(_each(0.0), state)
            with self.counting(trials) as trial:
                row = self.gep(table, [self.mul(trial, WHOLE(width))])
                cells = [self.gep(row, [start]) for start in starts]
                for place, (kind, *parts) in needed:
                    if kind == "carried":
                        values[place] = self.load(states[parts[0]])
                    elif kind == "column":
                        values[place] = self.column(cells, *parts)
                    elif kind == "constant":
                        values[place] = _each(float(parts[0]))
                    elif kind != "steady":
                        values[place] = self.operation(kind, *(values[part] for part in parts))
                for k, state in states.items():
                    self.store(values[following[k]], state)
            for k in range(sums):
                self.store(self.load(states[k]), entry(results, k), align=8)
        self.ret_void()

    @contextmanager
    def counting(self, count: Any) -> Iterator[Any]:
        """Whatever is written inside this runs `count` times, and at least once."""
        before, body, after = self.block, self.append_basic_block(), self.append_basic_block()
        self.branch(body)
        self.position_at_end(body)
        index = self.phi(WHOLE)
        index.add_incoming(WHOLE(0), before)
        yield index
        index.add_incoming(later := self.add(index, WHOLE(1)), self.block)
        self.cbranch(self.icmp_signed("<", later, count), body, after)
        self.position_at_end(after)

    def column(self, cells: list[Any], k: int) -> Any:
        """One column of this trial, from each lane's row of the table."""
        vector = _each(0.0)
        for lane, cell in enumerate(cells):
            vector = self.insert_element(vector, self.load(self.gep(cell, [WHOLE(k)])), WHOLE(lane))
        return vector

    def operation(self, kind: Any, a: Any, *rest: Any) -> Any:
        if kind in ARITHMETIC:  # "contract" lets a product and a sum be one instruction
            return getattr(self, ARITHMETIC[kind])(a, *rest, flags=["contract"])
        if kind in COMPARISONS:  # NaN differs from everything, and is no larger or smaller
            compare = self.fcmp_unordered if kind is np.not_equal else self.fcmp_ordered
            return self.uitofp(compare(COMPARISONS[kind], a, *rest), VECTOR)
        if kind is np.where:
            return self.select(self.fcmp_unordered("!=", a, _each(0.0)), *rest)
        if kind in BUILT_IN:
            name, signature = f"llvm.{BUILT_IN[kind]}.v8f64", ir.FunctionType(VECTOR, [VECTOR])
            return self.call(self.module.declare_intrinsic(name, fnty=signature), [a])
        # A whole number that is added to 2⁵² lands in the lowest bits, ready to be an exponent.
        offset, shift = _each(2.0**FRACTION_BITS + EXPONENT_BIAS), BITS([FRACTION_BITS] * LANES)
        if kind == "power of 2":
            return self.bitcast(self.shl(self.bitcast(self.fadd(a, offset), BITS), shift), VECTOR)
        exponent = self.lshr(self.bitcast(a, BITS), shift)
        lowest = self.or_(exponent, self.bitcast(_each(2.0**FRACTION_BITS), BITS))
        return self.fsub(self.bitcast(lowest, VECTOR), offset)


def _each(number: float) -> Any:
    return VECTOR([number] * LANES)
