from importlib.util import find_spec

VERSION = "0.2.0"


def banner() -> str:
    spec = find_spec("edgeclust.structures.table")
    interpreted = spec is None or str(spec.origin).endswith(".py")
    return f"edgeclust {VERSION} ({'interpreted' if interpreted else 'compiled'})"
