"""Every reason why a sensor message may give no reading."""

from edgeclust.records import Skip

RETAINED = Skip("retained")
EMPTY = Skip("empty")
MALFORMED = Skip("malformed")
OVERSIZED = Skip("oversized")

OWN_OUTPUT = Skip("own-output")
COMMAND = Skip("command")
METADATA = Skip("metadata")
AVAILABILITY = Skip("availability")
DUPLICATE = Skip("duplicate")
PASSING = Skip("passing")

NO_VALUE = Skip("no-value")
SENTINEL = Skip("sentinel")
NO_FEATURES = Skip("no-features")
BAD_TIME = Skip("bad-time")

UNDECODED = Skip("undecoded")
HISTORICAL = Skip("historical")
UNKNOWN_ALIAS = Skip("unknown-alias")
NEEDS_PROTOBUF = Skip("needs-protobuf")
