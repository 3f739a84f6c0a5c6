"""Print a line for each thing that a caller of the package can rely on."""

import dataclasses
import inspect

import ulplab


def describe(name: str, value: object) -> None:
    print(name)
    if inspect.isclass(value):
        describe_class(name, value)
    elif inspect.isfunction(value):
        describe_parameters(name, inspect.signature(value))


def describe_class(name: str, cls: type) -> None:
    for base in cls.__mro__[1:]:
        if not base.__name__.startswith("_"):
            print(f"{name} is a {base.__name__}")
    if dataclasses.is_dataclass(cls):
        for field in dataclasses.fields(cls):
            if not field.name.startswith("_"):
                print(f"{name}.{field.name}")
    for member, value in vars(cls).items():
        if not member.startswith("_"):
            describe(f"{name}.{member}", value)


def describe_parameters(name: str, signature: inspect.Signature) -> None:
    for place, p in enumerate(signature.parameters.values(), 1):
        if p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD):
            print(f"{name}: takes any {p.kind.description} arguments")
            continue
        if p.kind != p.KEYWORD_ONLY:
            print(f"{name}: argument {place} is {p.name}")
        if p.kind != p.POSITIONAL_ONLY:
            print(f"{name}: takes {p.name} by name")
        if p.default is not p.empty:
            print(f"{name}: {p.name} is by default {p.default!r}")


for name in ulplab.__all__:
    describe(name, getattr(ulplab, name))
for name, function in inspect.getmembers(ulplab.functions, inspect.isfunction):
    if function.__module__ == ulplab.functions.__name__ and not name.startswith("_"):
        describe("functions." + name, function)
