"""Runs a kernel's TTIR, one program of the grid after another."""

import itertools
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from harness.device.emulated.dry_run import IS_DRY, dry_blocks
from harness.device.emulated.interpreter import blocks, ir
from harness.device.emulated.interpreter.formats import Array, as_tf32, fitted
from harness.device.emulated.interpreter.ir import NotEmulated, Operation
from harness.device.emulated.interpreter.libdevice import Function
from harness.device.emulated.interpreter.memory import UPDATES, Descriptor, Memory

Values = dict[str, Any]
Body = Callable[[Values, Sequence[Any]], list[Any]]
"""A region. It takes the values in scope and its arguments, and returns what it yields."""

_ENDS = ("scf.yield", "scf.condition", "tt.return", "tt.reduce.return", "tt.scan.return")
_BRANCHES = ("cf.br", "cf.cond_br")
_WITHOUT_EFFECT = (
    "gpu.barrier",
    "ttg.barrier",
    "ttg.local_barrier",
    "llvm.intr.assume",
    "tt.print",
)


@dataclass(frozen=True)
class _Step:
    operation: Operation
    run: Callable[[Values], Any]


class Program:
    def __init__(self, ttir: str, *, uses_tf32: bool) -> None:
        """Raises `NotEmulated` for what it cannot run, whether or not a launch would reach it."""
        self._uses_tf32 = uses_tf32
        functions = ir.functions_in(ttir)
        self._functions = {_symbol(one): self._function(one) for one in functions}
        (kernel,) = (one for one in functions if one.keyword == "public")
        self._kernel = self._functions[_symbol(kernel)]
        declared = re.findall(r"%[\w.$-]+: (\S+)", kernel.text)
        self._parameters = [ir.types_in(one)[0] for one in declared]
        self.makes_pointers = "tt.int_to_ptr" in ttir
        self.running = kernel
        """The operation that was begun last."""

    def launch(self, grid: Sequence[int], arguments: Sequence[Any], memory: Memory) -> None:
        """`arguments` are numbers, addresses and descriptors, as TTIR declares them."""
        self._grid, self._memory = grid, memory
        given = [
            value if isinstance(value, Descriptor) else fitted(np.array(value), kind.held)
            for value, kind in zip(arguments, self._parameters, strict=True)
        ]
        for backwards in (
            dry_blocks(grid[::-1], memory.most_bytes)
            if IS_DRY.get()
            else itertools.product(*map(range, reversed(grid)))  # It lists each range at once.
        ):
            self._index = backwards[::-1]
            self._kernel({}, given)

    def _function(self, function: Operation) -> Body:
        return self._body(function.regions[0], function.operands)

    def _body(self, region: ir.Region, parameters: Sequence[str] = ()) -> Body:
        """`parameters` are those of the first block, where its owner's line declares them."""
        labelled, entry = {}, next(iter(region))
        for label, block in region.items():
            inner = [one for one in block.operations if one.name not in _WITHOUT_EFFECT]
            end = inner.pop() if inner and inner[-1].name in _ENDS + _BRANCHES else None
            steps = [_Step(one, self._runner(one)) for one in inner]
            names = block.parameters or (parameters if label == entry else ())
            labelled[label] = names, steps, _ending(end)

        def run(values: Values, arguments: Sequence[Any]) -> list[Any]:
            label: str | None = entry
            while label is not None:
                names, steps, end = labelled[label]
                values.update(zip(names, arguments, strict=True))
                for step in steps:
                    self.running = step.operation
                    made, results = step.run(values), step.operation.results
                    if isinstance(made, list):
                        values.update(zip(results, made, strict=True))
                    elif results:
                        values[results[0]] = made
                label, passed = end(values)
                arguments = [values[name] for name in passed]
            return list(arguments)

        return run

    def _runner(self, operation: Operation) -> Callable[[Values], Any]:
        if operation.regions:
            return self._control(operation)
        names = operation.operands
        function = (
            self._access(operation) or self._context(operation) or blocks.function_for(operation)
        )
        return lambda values: function(*[values[name] for name in names])

    def _control(self, operation: Operation) -> Callable[[Values], Any]:
        names, first = operation.operands, operation.regions[0]
        match operation.name:
            case "scf.for" if operation.keyword != "unsigned":
                index, *bounds = names[:4]
                body = self._body(first, [index, *names[4::2]])
                return lambda values: _for(body, values, [values[n] for n in bounds + names[5::2]])
            case "scf.while":
                test, body = self._body(first, names[::2]), self._body(operation.regions[1])
                return lambda values: _while(test, body, values, [values[n] for n in names[1::2]])
            case "scf.if":
                then, otherwise, *_ = map(self._body, [*operation.regions, {"": ir.Block()}])
                return lambda values: _if(then, otherwise, values, values[names[0]])
            case "tt.reduce" | "tt.scan":
                return _folding(operation, self._body(first))
        raise NotEmulated(operation.name)

    def _context(self, operation: Operation) -> Function | None:
        match operation.name:
            case "tt.get_program_id":
                axis = "xyz".index(operation.keyword)
                return lambda: np.int32(self._index[axis])
            case "tt.get_num_programs":
                axis = "xyz".index(operation.keyword)
                return lambda: np.int32(self._grid[axis])
            case "tt.dot" if self._uses_tf32 and operation.attribute("inputPrecision") == "tf32":
                if operation.types[0].element == "f32":  # Tensor cores ignore the last bits.
                    return lambda a, b, total: as_tf32(a, "rz") @ as_tf32(b, "rz") + total
            case "tt.call":
                symbol = _symbol(operation)
                return lambda *arguments: self._functions[symbol]({}, arguments)
        return None

    def _access(self, operation: Operation) -> Function | None:
        if not re.match(r"tt\.(load|store|atomic_|descriptor_)", operation.name):
            return None
        element, block = operation.types[0].element, operation.types[0].shape
        match operation.name.removeprefix("tt."):
            case "load":
                return lambda *operands: self._memory.load(element, *operands)
            case "store":
                return lambda *operands: self._memory.store(element, *operands)
            case "atomic_rmw":
                combine = UPDATES[operation.keyword]
                return lambda at, new, mask=True: self._memory.update(
                    element, combine, at, mask, new
                )
            case "atomic_cas":
                return lambda at, *pair: self._memory.update(
                    element, UPDATES["cas"], at, True, *pair
                )
            case "descriptor_load":
                shape = operation.types[-1].shape

                def load(descriptor: Descriptor, *at: Array) -> Array:
                    tile = descriptor.tile(element, block, at)
                    padding = np.nan if descriptor.pads_with_nan else 0
                    values = self._memory.load(element, *tile, padding).reshape(shape)
                    return as_tf32(values, "rn") if descriptor.rounds_to_tf32 else values

                return load
            case "descriptor_store":

                def store(descriptor: Descriptor, *operands: Array) -> None:
                    pointers, mask = descriptor.tile(element, block, operands[:-1])
                    self._memory.store(element, pointers, operands[-1].reshape(block), mask)

                return store
            case "descriptor_reduce":
                kind = operation.keyword
                is_unsigned = re.search(r"xui\d", operation.text) and kind in ("min", "max")
                combine = UPDATES[f"u{kind}" if is_unsigned else kind]

                def update(descriptor: Descriptor, *operands: Array) -> None:
                    pointers, mask = descriptor.tile(element, block, operands[:-1])
                    self._memory.update(element, combine, pointers, mask, operands[-1])

                return update
        return None


def _symbol(operation: Operation) -> str:
    """A function's name, which is in quotes if it has odd characters."""
    return operation.text.partition("@")[2].partition("(")[0].strip('"') or operation.strings[0]


def _ending(end: Operation | None) -> Callable[[Values], tuple[str | None, Iterable[str]]]:
    """Gives the block that comes next, if any, and the names of what is passed on."""
    names = end.operands if end else []
    if not end or end.name in _ENDS:
        return lambda values: (None, names)
    found = re.findall(r"(\^\w+)([^^]*)", end.text)
    targets = [(label, ir.values_in(passed)) for label, passed in found]
    return lambda values: targets[0 if len(targets) == 1 or values[names[0]] else 1]


def _for(body: Body, values: Values, operands: list[Array]) -> list[Array]:
    start, stop, step, *carried = operands
    while start < stop:
        carried, start = body(values, [start, *carried]), start + step
    return carried


def _while(test: Body, body: Body, values: Values, carried: list[Array]) -> list[Array]:
    while (tested := test(values, carried))[0]:
        carried = body(values, tested[1:])
    return tested[1:]


def _if(then: Body, otherwise: Body, values: Values, condition: Array) -> list[Array]:
    if not condition.ndim:
        return (then if condition else otherwise)(values, ())
    # In the body of a reduction or a scan.
    pairs = zip(then(values, ()), otherwise(values, ()), strict=True)
    return [np.where(condition, *pair) for pair in pairs]


def _folding(operation: Operation, body: Body) -> Callable[[Values], list[Array]]:
    """A reduction or a scan. `body` combines two elements, and is given many pairs at once."""
    names, axis = operation.operands, int(operation.attribute("axis"))
    order = slice(None, None, -1 if operation.attribute("reverse") == "true" else 1)

    def run(values: Values) -> list[Array]:
        def combine(*pairs: Array) -> list[Array]:
            made = body(values, pairs)
            return [one if one.ndim else np.broadcast_to(one, pairs[0].shape) for one in made]

        rows = [np.moveaxis(values[name], axis, 0)[order] for name in names]
        if operation.name == "tt.reduce":
            return [one[0] for one in _reduce(combine, rows)]
        return [np.moveaxis(one[order], 0, axis) for one in _scan(combine, rows)]

    return run


def _reduce(combine: Function, rows: list[Array]) -> list[Array]:
    """A block's sides are powers of two."""
    while len(rows[0]) > 1:
        rows = combine(*(one[::2] for one in rows), *(one[1::2] for one in rows))
    return rows


def _scan(combine: Function, rows: list[Array]) -> list[Array]:
    reach = 1
    while reach < len(rows[0]):
        later = combine(*(one[:-reach] for one in rows), *(one[reach:] for one in rows))
        rows = [np.concatenate([one[:reach], rest]) for one, rest in zip(rows, later, strict=True)]
        reach *= 2
    return rows
