"""State by name, for objects whose public attributes are all that they know."""

from edgeclust.detection.activity import Activity
from edgeclust.state import State

_names: dict[type, list[str]] = {}


def save(thing: object) -> State:
    parts = ((name, getattr(thing, name)) for name in names(thing))
    return {name: save(part) if isinstance(part, Activity) else part for name, part in parts}


def restore(thing: object, state: State) -> None:
    for name, saved in state.items():
        if isinstance(saved, dict):
            restore(getattr(thing, name), saved)
        else:
            setattr(thing, name, saved)


def names(thing: object) -> list[str]:
    """The same whether its class is compiled or not."""
    if (kind := type(thing)) not in _names:
        public = (name for name in dir(thing) if name.islower() and name[0] != "_")
        _names[kind] = [name for name in public if not callable(getattr(thing, name))]
    return _names[kind]
