"""Finding the records that a summary cites, in prose or in a list, in any letter case."""

import re

from khata.core.text import normalized

_CITATION = re.compile(
    r"""
    (?<![A-Z0-9]) (?: (T)(?:XN?)? | (D)(?:EV)? ) [-_\#]? ([0-9]{3,}+) (?![A-Z])
    | (?<![0-9]) (?<![0-9]\.) ([0-9]{1,3} (?:\.[0-9]{1,3}){3}) (?![0-9])
    """,
    re.VERBOSE,
)


def cited(summary: str) -> frozenset[str]:
    """Transaction ids, device ids and IP addresses. A subnet is cited as its first address."""
    # Models often escape a line break twice, which would glue an "n" to the next id.
    text = normalized("NFKC", summary).replace("\\n", " ").upper()
    return frozenset(map("".join, _CITATION.findall(text)))


def subnet_record(subnet: str) -> str:
    return subnet.partition("/")[0]


def is_transaction(record: str) -> bool:
    return record[0] == "T"


def is_device(record: str) -> bool:
    return record[0] == "D"


def is_address(record: str) -> bool:
    return record[0].isdigit()
