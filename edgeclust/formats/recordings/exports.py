"""History from Home Assistant and InfluxDB: one value to a row, one series after another."""

import re
from collections.abc import Callable, Iterable
from functools import partial

from msgspec.structs import replace

from edgeclust.formats.messages.private import is_private_tag
from edgeclust.formats.messages.skips import MALFORMED
from edgeclust.formats.recordings.columns import BAD_ENCODING
from edgeclust.formats.recordings.feature_columns import number_in
from edgeclust.formats.recordings.lines import BAD_BYTE
from edgeclust.formats.recordings.named_rows import NamedRow, NumberedRows, Parser
from edgeclust.formats.recordings.read_options import InputFile
from edgeclust.formats.recordings.table_layout import TableLayout, tidy
from edgeclust.meaning.names import words

FIELD_MARK = "#"
"""In a `rename` target, what follows it names the field. No topic can hold one."""

_PLAIN_NAMES = ("entity_id", "state", "last_changed", "result", "table", "name", "time")
_INFLUX_NAMES = ("time", "value", "field", "measurement", "start", "stop")
_INFLUX_FRAME = frozenset({"", "result", "table", "_start", "_stop"})
_INFLUX_POINT = frozenset({"_time", "time", "_field", "_value"})
_NANOSECONDS = re.compile(r"\d{19}")


def recognise(file: InputFile, layout: TableLayout) -> tuple[InputFile, Parser] | None:
    """If the table is an export, its parser and the file with the right key set."""
    names, settings = _canonical(layout.header), file.settings
    if {"entity_id", "state", "last_changed"} <= {*names}:
        fields = {old: new.partition(FIELD_MARK)[2] for old, new in settings.rename.items()}
        sources = {old: new.partition(FIELD_MARK)[0] for old, new in settings.rename.items()}
        settings = replace(settings, key=settings.keys or "entity_id", rename=sources)
        return file._replace(settings=settings), partial(_rows, layout, partial(_entity, fields))
    first = dict(zip(names, layout.sample[0], strict=False))
    version_1 = names[0:1] == ["name"] and _NANOSECONDS.fullmatch(first.get("time", ""))
    if version_1 or ("_time" in names and {"_field", "_measurement", "table"} & {*names}):
        settings = replace(settings, key=settings.keys or "_series")
        convert = partial(_point, file.named_columns())
        return file._replace(settings=settings), partial(_rows, layout, convert)
    return None


def _entity(fields: dict[str, str], row: NamedRow) -> NamedRow:
    row[fields.get(row.get("entity_id", "")) or "value"] = row.pop("state", "")
    return row


def _point(wanted: set[str], row: NamedRow) -> NamedRow:
    point = {name: cell for name, cell in row.items() if name not in _INFLUX_FRAME}
    narrow = "_field" in point
    # Once fields are pivoted into columns, a tag is recognised only by holding text.
    tags = {
        name: cell
        for name, cell in sorted(point.items())
        if name not in _INFLUX_POINT and cell and (narrow or number_in(cell, ".") is None)
    }
    point = {k: cell for k, cell in point.items() if k not in tags or k.lower() in wanted}
    if narrow:
        point[point.pop("_field")] = point.pop("_value", "")
    measurement = tags.pop("_measurement", None) or tags.pop("name", "influx")
    public = (cell for name, cell in tags.items() if not is_private_tag(name, cell))
    return point | {"_series": "/".join([measurement, *public])}


def _canonical(header: list[str]) -> list[str]:
    """The export's own names, even if a spreadsheet's user has made `Entity ID` of `entity_id`."""
    plain = [words(cell).replace(" ", "_") for cell in header]
    narrow = {"field", "value", "measurement"} <= {*plain}
    return [
        f"_{name}"
        if name in _INFLUX_NAMES and (narrow or cell.startswith("_"))
        else (name if name in _PLAIN_NAMES else cell)
        for cell, name in zip(header, plain, strict=True)
    ]


def _rows(
    layout: TableLayout, convert: Callable[[NamedRow], NamedRow], lines: Iterable[str]
) -> NumberedRows:
    """Each series may come under a header of its own."""
    header = _canonical(layout.header)
    for number, raw in layout.rows(lines):
        cells = [*map(tidy, raw)]
        if not any(cells) or cells[0].startswith("#"):
            continue
        if any(map(BAD_BYTE.search, cells)):
            yield number, BAD_ENCODING
        elif "_time" in cells or cells[:2] == layout.header[:2] != ["", ""]:
            header = _canonical(cells)
        elif any(cells[len(header) :]):
            yield number, MALFORMED
        else:
            yield number, convert(dict(zip(header, cells, strict=False)))
