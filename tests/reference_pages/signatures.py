"""How a call or an attribute is written, with the values of its defaults and without types."""

import inspect
import pkgutil

import griffe


def signature_of(obj: griffe.Object) -> str:
    """From the imported object, since many a default is a private constant, and some builders are bound methods."""
    signature = inspect.signature(pkgutil.resolve_name(obj.path))
    parameters = [_plain(each) for each in signature.parameters.values() if each.name != "self"]
    return obj.name + _double_quoted(inspect.Signature(parameters))


def usage_of(member: griffe.Object) -> str:
    """An attribute shows its value only if that belongs to the class. A field's default is in the constructor."""
    if member.is_function:
        return signature_of(member)
    is_field = member.annotation and "instance-attribute" in member.labels
    if member.value is None or is_field or "class-attribute" not in member.labels:
        return member.name
    return f"{member.name} = {_double_quoted(member.value)}"


class _Name(str):
    def __repr__(self) -> str:
        return str(self)


def _plain(parameter: inspect.Parameter) -> inspect.Parameter:
    is_named = parameter.default is not parameter.empty and callable(parameter.default)
    default = _Name(parameter.default.__name__) if is_named else parameter.default
    return parameter.replace(annotation=parameter.empty, default=default)


def _double_quoted(code: object) -> str:
    return str(code).replace("'", '"')
