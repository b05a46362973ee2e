"""What programs can name in the C, C++, Python and JavaScript libraries, a line each."""

import importlib
import inspect
import pkgutil
import re
import subprocess

from cxxheaderparser.simple import parse_string
from support.paths import BUILD, ROOT

import pulseline


def parse_header(name):
    """The header's declarations, as a C compiler's preprocessor would leave them, and its text."""
    text = (ROOT / "api/include/pulseline" / name).read_text()
    plain = re.sub(r"^#ifdef .*?^#endif|^#(?:\\\n|[^\n])*", "", text, flags=re.MULTILINE | re.DOTALL)
    return parse_string(plain.replace("PULSELINE_API ", "")).namespace, text


def signature(function, scope=""):
    """Without the parameters' names, which no caller can write."""
    types = [each.type.format() + " = default" * (each.default is not None) for each in function.parameters]
    result = f" -> {function.return_type.format()}" if function.return_type else ""
    const = " const" * getattr(function, "const", False)
    return f"{scope}{function.name.format()}({', '.join(types)}){const}{result}"


def members(scope):
    name = scope.class_decl.typename.segments[-1].format()
    yield name
    yield from (f"{name} is a {base.typename.format()}" for base in scope.class_decl.bases)
    # A field's place is part of the binary interface, and of a braced initialiser.
    for place, field in enumerate(field for field in scope.fields if field.access == "public"):
        yield f"{name}::{field.name} is field {place}, {field.type.format()}"
    yield from (signature(method, f"{name}::") for method in scope.methods if method.access == "public")


def declarations(namespace):
    yield from map(signature, namespace.functions)
    yield from (typedef.name for typedef in namespace.typedefs)
    yield from (f"{alias.alias} = {alias.type.format()}" for alias in namespace.using_alias)
    for enum in namespace.enums:
        yield from (f"{each.name} = {each.value.format()}" for each in enum.values)
    for scope in namespace.classes:
        yield from members(scope)


def c_symbols():
    library = BUILD / "api/abi/libpulseline.so"
    words = ["nm", "--dynamic", "--defined-only", "--format=just-symbols", library]
    return subprocess.run(words, capture_output=True, text=True, check=True).stdout.split()


def c_header():
    namespace, text = parse_header("pulseline.h")
    return [*declarations(namespace), *re.findall(r"^#define (\w+) ", text, re.MULTILINE)]


def cpp_header():
    return declarations(parse_header("pulseline.hpp")[0].namespaces["pulseline"])


def calls(name, function):
    yield f"{name}()"
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        prefix = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind, "")
        default = "" if each.default is each.empty else f"={each.default!r}"
        position = "" if prefix or each.kind is each.KEYWORD_ONLY else f" is argument {place}"
        if each.name != "self":
            yield f"{name}({prefix}{each.name}{default}){position}"


def python_thing(name, thing):
    if inspect.isfunction(thing):
        yield from calls(name, thing)
        return
    yield name
    if inspect.isclass(thing):
        # Annotations stand for the attributes that only an instance has.
        for key, member in (inspect.get_annotations(thing) | dict(vars(thing))).items():
            if not key.startswith("_"):
                yield from calls(f"{name}.{key}", member) if inspect.isfunction(member) else [f"{name}.{key}"]


def python_package():
    modules = pkgutil.walk_packages(pulseline.__path__, "pulseline.")
    for name in ["pulseline", *(module.name for module in modules if "._" not in module.name)]:
        module = importlib.import_module(name)
        for key in module.__all__:
            yield from python_thing(f"{name}.{key}", getattr(module, key))
    settings = (key for key in dir(pulseline._native.FitOptions) if not key.startswith("_"))
    yield from (f"pulseline.Pipeline.fit({setting})" for setting in settings)


def javascript_package():
    """The exports of its types, and the members of each."""
    types = (ROOT / "web/src/index.d.ts").read_text()
    scope = ""
    for exported, member in re.findall(
        r"^export \w+ (\w+)|^  (?:readonly )?(\w+)\??[:(]", types, re.MULTILINE
    ):
        scope = exported or scope
        yield f"{scope}.{member}" if member else scope
