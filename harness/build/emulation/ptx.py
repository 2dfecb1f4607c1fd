"""Inline PTX. One plain instruction becomes C++. Any other ends the launch that reaches it."""

import json
import re

from harness.build.emulation.source import Source

_ROUNDING = r"(\.(approx|full|rn|ftz))*"
_CACHING = r"(\.(global|nc|ca|cg|cs|lu|cv|wb|wt|L[12]::\w+))*"
_WORD = r"\.[fbus]32"
# Each instruction, and what it does with its operands. An address stands for its pointer.
_INSTRUCTIONS = {
    rf"sqrt{_ROUNDING}\.f32": "{0} = sqrtf({1})",
    rf"rsqrt{_ROUNDING}\.f32": "{0} = rsqrtf({1})",
    rf"rcp{_ROUNDING}\.f32": "{0} = 1.0f / {1}",
    rf"ex2{_ROUNDING}\.f32": "{0} = exp2f({1})",
    rf"lg2{_ROUNDING}\.f32": "{0} = log2f({1})",
    rf"sin{_ROUNDING}\.f32": "{0} = sinf({1})",
    rf"cos{_ROUNDING}\.f32": "{0} = cosf({1})",
    rf"tanh{_ROUNDING}\.f32": "{0} = tanhf({1})",
    rf"div{_ROUNDING}\.f32": "{0} = {1} / {2}",
    rf"fma{_ROUNDING}\.f32": "{0} = fmaf({1}, {2}, {3})",
    rf"max{_ROUNDING}\.f32": "{0} = fmaxf({1}, {2})",
    rf"min{_ROUNDING}\.f32": "{0} = fminf({1}, {2})",
    rf"ld{_CACHING}{_WORD}": "emulation::load_words({1}, {0})",
    rf"ld{_CACHING}\.v2{_WORD}": "emulation::load_words({2}, {0}, {1})",
    rf"ld{_CACHING}\.v4{_WORD}": "emulation::load_words({4}, {0}, {1}, {2}, {3})",
    rf"st{_CACHING}{_WORD}": "emulation::store_words({0}, {1})",
    rf"st{_CACHING}\.v2{_WORD}": "emulation::store_words({0}, {1}, {2})",
    rf"st{_CACHING}\.v4{_WORD}": "emulation::store_words({0}, {1}, {2}, {3}, {4})",
    r"prefetch\..*": "(void)0",
}


def translate(source: Source) -> None:
    for statement in source.find(r"\b(?:asm|__asm|__asm__)\s*(?:volatile|__volatile__)?\s*\("):
        end = source.closing(statement.end() - 1)
        template, *lists = source.split(statement.end(), end, ":")
        instruction = "".join(re.findall(r'"((?:\\.|[^"\\])*)"', source.text[slice(*template)]))
        instruction = re.sub(r"\\[nt]", " ", instruction).strip(" ;")
        if instruction:  # An empty one only holds the compiler back, and means the same to g++.
            operands = [one for span in lists[:2] for one in _operands(source, *span)]
            source.replace(statement.start(), end + 1, _as_cpp(instruction, operands))


def _operands(source: Source, start: int, end: int) -> list[str]:
    """The expressions of a list such as `"=f"(y), "f"(x + 1)`, each in its parentheses."""
    items = (source.code[slice(*span)] for span in source.split(start, end, ","))
    return [" ".join(item[item.index("(") :].split()) for item in items if "(" in item]


def _as_cpp(instruction: str, operands: list[str]) -> str:
    opcode, _, rest = instruction.partition(" ")
    meaning = next((v for k, v in _INSTRUCTIONS.items() if re.fullmatch(k, opcode)), None)
    numbers = [int(number) for number in re.findall(r"%(\d+)", rest)]
    only_operands = not re.sub(r"%\d+|[\s,{}\[\]]", "", rest)
    if meaning and only_operands:
        needed = len(set(re.findall(r"{\d}", meaning)))
        if needed <= len(numbers) and all(number < len(operands) for number in numbers):
            return meaning.format(*(operands[number] for number in numbers))
    shown = re.search(r"(?<![.\w%])[a-z]\w+\.[\w.:]+", instruction)
    feature = f"inline PTX ({shown[0] if shown else opcode})"
    return f"emulation::unsupported({json.dumps(feature)})"
