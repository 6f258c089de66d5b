"""Facts about the Python package, one a line. It reads the source, and so needs no torch."""

import ast
from pathlib import Path

PUBLIC_MODULES = "stoker", "stoker.torch", "stoker.torch.stateful"
# Programs get these from a public name, and never import them.
REACHED_CLASSES = {"stoker.Loader.dataset": ("stoker._dataset", "DatasetInfo")}


def statements_of(root, module):
    stem = Path(root, *module.split("."))
    files = stem / "__init__.py", stem.with_suffix(".py"), stem.with_suffix(".pyi")
    return ast.parse(next(file for file in files if file.exists()).read_text()).body


def exported_names(root, module):
    (names,) = (
        node.value
        for node in statements_of(root, module)
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__all__"
    )
    return ast.literal_eval(names)


def definition_of(root, module, name):
    for node in statements_of(root, module):
        if getattr(node, "name", None) == name:
            return node
        for alias in node.names if isinstance(node, ast.ImportFrom) else []:
            if (alias.asname or alias.name) == name:
                return definition_of(root, node.module, alias.name)
    return None


def parameter_facts(owner, name, default, position=None):
    yield f"{owner}: {name} exists"
    if position is not None:
        yield f"{owner}: {name} is argument {position}"
    need = "is required" if default is None else f"defaults to {ast.unparse(default)}"
    yield f"{owner}: {name} {need}"


def function_facts(owner, arguments):
    names = [f"#{i}" for i in range(len(arguments.posonlyargs))] + [a.arg for a in arguments.args]
    defaults = [None] * (len(names) - len(arguments.defaults)) + arguments.defaults
    for position, (name, default) in enumerate(zip(names, defaults, strict=True)):
        yield from parameter_facts(owner, name, default, position)
    for argument, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True):
        yield from parameter_facts(owner, argument.arg, default)
    if arguments.vararg:
        yield f"{owner} takes any arguments"
    if arguments.kwarg:
        yield f"{owner} takes any keywords"


def decorated(node, word):
    return any(word in ast.unparse(decorator) for decorator in node.decorator_list)


def is_public(name):
    return not name.startswith("_") or name.endswith("__")


def class_facts(owner, node):
    for base in node.bases:
        yield f"{owner} is a {ast.unparse(base).partition('[')[0]}"
    fields = [member for member in node.body if isinstance(member, ast.AnnAssign)]
    for position, field in enumerate(fields):
        if is_public(name := field.target.id):
            yield f"{owner}.{name} is an attribute"
            if decorated(node, "dataclass"):
                yield from parameter_facts(owner, name, field.value, position)
    for part in ast.walk(node):
        is_set = isinstance(part, ast.Attribute) and isinstance(part.ctx, ast.Store)
        if is_set and ast.unparse(part.value) == "self" and is_public(part.attr):
            yield f"{owner}.{part.attr} is an attribute"
    for member in node.body:
        if isinstance(member, ast.FunctionDef) and is_public(member.name):
            yield from definition_facts(f"{owner}.{member.name}", member)


def definition_facts(owner, node):
    if decorated(node, "property") or decorated(node, ".setter"):
        yield f"{owner} is an attribute"
        return
    yield f"{owner} exists"
    is_class = isinstance(node, ast.ClassDef)
    yield from class_facts(owner, node) if is_class else function_facts(owner, node.args)


def package_facts(root):
    """`root` is the folder that holds the package."""
    facts = set()
    for module in PUBLIC_MODULES:
        for name in exported_names(root, module):
            if node := definition_of(root, module, name):
                facts.update(definition_facts(f"python {module}.{name}", node))
    for owner, place in REACHED_CLASSES.items():
        found = class_facts(f"python {owner}", definition_of(root, *place))
        facts.update(fact for fact in found if "__init__" not in fact)
    return facts
