"""How each kind of device uses MQTT. Supporting another is a matter of adding rows.

The first row whose pattern matches a topic decides. A pattern is an MQTT filter with more power:

    +           any one level               a*|b        one level: wildcards and alternatives
    #           any levels, or none         {name}      one level, captured
    {name#}     several levels, captured    {name=a*}   one level that matches, captured
    {name#?}    any levels or none, captured with a closing slash
    %           a whole number              @           a letter
"""

import re
from collections.abc import Callable, Iterator
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from edgeclust.errors import unknown
from edgeclust.formats.messages import skips, zwave
from edgeclust.records import Skip


class Convention(Struct, frozen=True):
    format: str
    """The name by which a stream's `format` selects this row. Empty for every stream.

    It is also the dialect in which `edgeclust.meaning` reads the device's field names.
    """
    pattern: str
    skip: Skip | None = None
    """If set, why these messages are not readings."""
    source: str = "{device}"
    """The device's name, from the pattern's captures. A captured `field` names its value."""
    field: Callable[[dict[str, str]], str] | None = None
    """Names the value from the captures, where the topic does so in code."""
    scope: str = "{root}"
    """The namespace within which the name is unique. Empty if it is globally unique."""
    body: str = ""
    """Where in the payload the readings are."""
    may_be_bare: bool = False
    """Whether a payload may also be that body alone."""
    absent: Skip = skips.NO_VALUE
    """Why a message without that body is skipped."""
    keys: tuple[str, ...] = ()
    """Fields that tell apart the devices on one topic."""
    split: str = ""
    """A field that holds an object per device."""
    times: tuple[str, ...] = ("time", "Time", "timestamp", "ts", "last_seen")
    passing: str = ""
    """The `type` of devices that are mostly passers-by, such as the tyre sensors of cars."""
    is_private: bool = False
    """If set, these messages are skipped unless the stream has `fields`."""
    joins: bool = True
    """Whether a bare value's last level may name a field, as in `plant/pump3/flow`."""
    encoding: Literal["auto", "msgpack", "sparkplug", "thingsboard"] = "auto"


Row = Convention

_Z2M = "zigbee2mqtt*"
_HOME_ASSISTANT = "ha|hass*|homeassistant*|home?assistant|*statestream"
_ENTITIES = "sensor|binary_sensor|switch|number|light|fan|cover|valve|input_number|input_boolean"
_ENTITY_STATE = f"{{domain={_ENTITIES}}}/{{device}}/state"
_ZWAVE = "zwave*"
_ZWAVE_VALUE = "{property=@*}/{key#?}"
_OPENDTU = "solar|opendtu*|OpenDTU*"
_HOYMILES = "1???????????|2???????????"

MAX_TOPIC_LENGTH = 512
UNKNOWN_SCOPE = "topic"
_DEVICE_KEYS = ("device_id", "deviceId", "device", "node_id", "sensor_id", "sensorId", "mac")

# fmt: off
CONVENTIONS = (
    Row("", "edgeclust/#", skip=skips.OWN_OUTPUT),
    Row("", "+/#/*sensor|event|button|switch/edgeclust_*/#", skip=skips.OWN_OUTPUT),
    Row("", "#/$*/#", skip=skips.METADATA),

    Row("zigbee2mqtt", f"{_Z2M}/bridge/#", skip=skips.METADATA),
    Row("zigbee2mqtt", f"{_Z2M}/+/#/set|get/#", skip=skips.COMMAND),
    Row("zigbee2mqtt", f"{_Z2M}/+/#/availability", skip=skips.AVAILABILITY),
    Row("zigbee2mqtt", f"{_Z2M}/{{device#}}"),

    Row("tasmota", "tele/{device#}/SENSOR", split="ZbReceived"),
    Row("tasmota", "tasmota/{device#}/tele/SENSOR", split="ZbReceived"),
    Row("tasmota", "{device#}/tele/SENSOR", split="ZbReceived"),
    Row("tasmota", "#/tele/#/LWT", skip=skips.AVAILABILITY),
    Row("tasmota", "#/tele|stat/#/STATE|STATUS*|RESULT|INFO*|POWER*|UPTIME", skip=skips.METADATA),
    Row("tasmota", "#/cmnd/#", skip=skips.COMMAND),
    Row("tasmota", "tasmota/discovery/#", skip=skips.METADATA),

    Row("shelly", "shellies/#/online", skip=skips.AVAILABILITY),
    Row("shelly", "shellies/#/command|set", skip=skips.COMMAND),
    Row("shelly", "shellies/#/announce|info", skip=skips.METADATA),
    Row("shelly", "shellies/{device}/{field#}", scope="shelly"),
    Row("shelly", "{device#}/events/rpc", scope="shelly", body="params"),
    Row("shelly", "{device#}/status/{field=*:*}", scope="shelly"),
    Row("shelly", "+/#/status/sys|wifi|cloud|mqtt|ble|ws|eth", skip=skips.METADATA),
    Row("shelly", "shelly*/online", skip=skips.AVAILABILITY),
    Row("shelly", "shelly*/rpc|command/#", skip=skips.COMMAND),

    Row("rtl_433", "rtl_433/#/events", source="", scope="", keys=("model", "channel", "id"),
        passing="TPMS"),
    Row("rtl_433", "#/RTL_433toMQTT/#", source="{topic}", scope=UNKNOWN_SCOPE, keys=_DEVICE_KEYS,
        passing="TPMS"),
    Row("rtl_433", "rtl_433/#/devices/#", skip=skips.DUPLICATE),
    Row("rtl_433", "rtl_433/#/states", skip=skips.METADATA),

    Row("theengs", "#/BTtoMQTT/{device}", scope=""),
    Row("theengs", "#/BTtoMQTT|SYStoMQTT|RFtoMQTT|WebUItoMQTT", skip=skips.METADATA),
    Row("theengs", "#/commands/MQTTto*/#", skip=skips.COMMAND),

    Row("statestream", f"{_HOME_ASSISTANT}/#/config", skip=skips.METADATA),
    Row("statestream", f"{_HOME_ASSISTANT}/{{branch#?}}/{_ENTITY_STATE}",
        source="{domain}.{device}", scope="{root}/{branch}"),
    Row("statestream", f"home/{{branch={_HOME_ASSISTANT}|state|states}}/{_ENTITY_STATE}",
        source="{domain}.{device}", scope="{root}/{branch}"),
    Row("statestream", f"home/{_ENTITY_STATE}", source="{domain}.{device}", scope="{root}/"),
    Row("statestream", f"{_HOME_ASSISTANT}/{_ENTITIES}|climate|weather|sun|person|zone|update"
        "|automation|script|media_player|device_tracker|select|button|event/+/+",
        skip=skips.METADATA),

    Row("esphome", f"{{device#}}/{_ENTITIES}/{{field}}/state", scope="esphome"),
    Row("esphome", "esphome/discover/#", skip=skips.METADATA),
    Row("esphome", "+/debug", skip=skips.METADATA),

    Row("homie", "homie/#/set", skip=skips.COMMAND),
    Row("homie", "homie/5/{device}/{field#}"),
    Row("homie", "homie/{device}/{field#}"),

    Row("victron", "N/+/settings|platform|logger|fronius|modbustcp/#", skip=skips.METADATA),
    Row("victron", "N/{portal}/{service}/{instance}/{field#}", source="{service}/{instance}",
        scope="{portal}", body="value"),
    Row("victron", "N/+/keepalive|heartbeat|full_publish_completed", skip=skips.METADATA),
    Row("victron", "R|W/+/+/#", skip=skips.COMMAND),

    Row("things-stack", "v3/{application}/devices/{device}/up", scope="{application}",
        body="uplink_message.decoded_payload", absent=skips.UNDECODED, times=("received_at",)),
    Row("things-stack", "v3/+/devices/+/#", skip=skips.METADATA),

    Row("chirpstack", "application/+/device/{device}/event/up", scope="",
        body="object", absent=skips.UNDECODED),
    Row("chirpstack", "application/+/device/+/command/#", skip=skips.COMMAND),
    Row("chirpstack", "application/+/device/+/event/+", skip=skips.METADATA),
    Row("chirpstack", "#/gateway/+/event|state|command/up|down|stats|ack|conn",
        skip=skips.METADATA),

    Row("sparkplug", "spBv1.0/+/NCMD|DCMD/#", skip=skips.COMMAND),
    Row("sparkplug", "spBv1.0/#/STATE|NDEATH|DDEATH/+/#", skip=skips.AVAILABILITY),
    Row("sparkplug", "spBv1.0/{group}/NBIRTH|NDATA|DBIRTH|DDATA/{device#}", scope="{group}",
        encoding="sparkplug"),

    Row("thingsboard", "v1/gateway/telemetry", source="", scope="thingsboard",
        encoding="thingsboard"),
    Row("thingsboard", "v1/gateway/connect|disconnect", skip=skips.AVAILABILITY),
    Row("thingsboard", "v1/gateway|devices/#/rpc/#", skip=skips.COMMAND),
    Row("thingsboard", "v1/gateway|devices/#/attributes|claim/#", skip=skips.METADATA),

    Row("zwave", f"{_ZWAVE}/_CLIENTS|_EVENTS/#", skip=skips.METADATA),
    Row("zwave", f"{_ZWAVE}/+/#/set", skip=skips.COMMAND),
    Row("zwave", f"{_ZWAVE}/{{device#}}/{{class={'|'.join(zwave.CLASSES.values())}}}"
        f"/{{endpoint=endpoint_%}}/{_ZWAVE_VALUE}",
        field=zwave.field_name, body="value", may_be_bare=True),
    Row("zwave", f"{_ZWAVE}/{{device#}}/{{class={'|'.join(zwave.CLASSES)}}}"
        f"/{{endpoint=%}}/{_ZWAVE_VALUE}",
        field=zwave.field_name, body="value", may_be_bare=True),
    Row("zwave", f"{_ZWAVE}/+/#/endpoint_%/+/#", skip=skips.METADATA),
    Row("zwave", f"{_ZWAVE}/+/#/%/%/+/#", skip=skips.METADATA),
    Row("zwave", f"{_ZWAVE}/+/#/lastActive|nodeinfo", skip=skips.METADATA),
    Row("zwave", f"{_ZWAVE}/+/#/status", skip=skips.AVAILABILITY),

    Row("dsmr", "dsmr*/reading/{field}", source="{root}"),
    Row("dsmr", "dsmr*/consumption/gas/{field}", source="{root}/gas"),
    Row("dsmr", "dsmr*/*consumption|current-month|current-year/+/#", skip=skips.DUPLICATE),
    Row("dsmr", "dsmr*/meter-stats/+", skip=skips.METADATA),

    Row("opendtu", f"{_OPENDTU}/{_HOYMILES}/cmd/#", skip=skips.COMMAND),
    Row("opendtu", f"{_OPENDTU}/{{device={_HOYMILES}}}/{{field#}}", scope="opendtu"),
    Row("opendtu", f"{_OPENDTU}/dtu/+/#", skip=skips.METADATA),
    Row("opendtu", f"{_OPENDTU}/ac|dc/yieldday|is_valid", skip=skips.DUPLICATE),

    Row("ems-esp", "ems-esp*/*_data*", source="{topic}", scope=UNKNOWN_SCOPE),
    Row("ems-esp", "ems-esp*/heartbeat|info|response", skip=skips.METADATA),
    Row("ems-esp", "ems-esp*/heating_active|tapwater_active", skip=skips.DUPLICATE),
    Row("ems-esp", "ems-esp*/boiler|thermostat|mixer|solar|system", skip=skips.COMMAND),

    Row("frigate", "frigate/available", skip=skips.AVAILABILITY),
    Row("frigate", "frigate/#/set|ptz|restart|suspend", skip=skips.COMMAND),
    Row("frigate", "frigate/#/state", skip=skips.METADATA),
    Row("frigate", "frigate/{device}/{field}", source="{root}/{device}", scope=UNKNOWN_SCOPE),
    Row("frigate", "frigate/+/#", skip=skips.METADATA),

    Row("generic", "+/#/set|get|cmd|command", skip=skips.COMMAND),
    Row("generic", "+/#/availability|LWT", skip=skips.AVAILABILITY),
    Row("generic", "owntracks/#", source="{topic}", scope=UNKNOWN_SCOPE, is_private=True),
)
# fmt: on

_PLAIN = Row("json", "#", source="{topic}", scope=UNKNOWN_SCOPE, joins=False)

UNKNOWN = Row("", "#", source="{topic}", scope=UNKNOWN_SCOPE, keys=_DEVICE_KEYS)
"""Any other topic is its own device."""

PAYLOAD_FORMATS = {
    **dict.fromkeys(("json", "senml", "influx", "telegraf"), _PLAIN),
    "msgpack": replace(_PLAIN, encoding="msgpack"),
}
"""Formats that say nothing of topics. Naming one turns the topic conventions off."""

_WILDCARDS = {"|": "|", "*": "[^/]*", "?": "[^/]", "%": "[0-9]+", "@": "[A-Za-z]"}


class Conventions:
    """The rows in force for one stream."""

    def __init__(self, format_name: str | None) -> None:
        """Naming a device's format drops the other rows, and allows any first level."""
        known = {row.format for row in CONVENTIONS} - {"", "generic"} | PAYLOAD_FORMATS.keys()
        if format_name is not None and format_name not in known:
            raise unknown("format", format_name, known)
        self.otherwise = PAYLOAD_FORMATS.get(format_name or "", UNKNOWN)
        rows = [row for row in CONVENTIONS if not format_name or row.format in ("", format_name)]
        self._patterns = [(_compile(row.pattern), row) for row in rows]
        self._patterns += [
            (_compile(re.sub(r"^[^{#/]+", "+", row.pattern)), row)
            for row in rows
            if row.format == format_name and row.pattern.partition("/")[2] != "#"
        ]

    def match(self, topic: str) -> tuple[Convention, dict[str, str]]:
        """The topic's row, and the values for its templates."""
        captures = {"topic": topic, "root": topic.partition("/")[0]}
        levels = f"{topic}/"
        for pattern, row in self._patterns:
            if match := pattern.fullmatch(levels):
                return row, captures | match.groupdict()
        return self.otherwise, captures


def _compile(pattern: str) -> re.Pattern[str]:
    return re.compile("".join(_levels(pattern)), re.DOTALL)


def _levels(pattern: str) -> Iterator[str]:
    for level in pattern.split("/"):
        if level == "#":
            yield "(?:.*/)?"
        elif level.endswith("#?}"):
            yield f"(?P<{level[1:-3]}>(?:.*/)?)"
        elif level.endswith("#}"):
            yield f"(?P<{level[1:-2]}>.+)/"
        elif level.startswith("{"):
            name, _, glob = level[1:-1].partition("=")
            yield f"(?P<{name}>{_glob(glob or '?*')})/"
        else:
            yield f"(?:{_glob('*' if level == '+' else level)})/"


def _glob(glob: str) -> str:
    return "".join(_WILDCARDS.get(character) or re.escape(character) for character in glob)
