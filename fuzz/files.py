"""The readers of a user's files. Each may refuse its input, but only with a `UsageError`."""

import csv
import functools
import io
import tempfile
from collections.abc import Callable
from pathlib import Path

from fuzz.target import Target, as_bytes, barred
from khata.core.errors import UsageError
from khata.envs.dispute import rate_file
from khata.envs.dispute.packs.bodies import MAX_MARKUP_CHARS
from khata.envs.dispute.packs.mail import read_mail
from khata.envs.dispute.packs.mime import MAX_HEADER_CHARS
from khata.importing.build import import_pack, importer_for
from khata.importing.maps import MAX_MAP_BYTES, Column, Flag, Format, Measure
from khata.importing.report import Report
from khata.importing.tables import Table

_EXAMPLES = Path(__file__).parents[1] / "examples/cases"
_FILES = {
    folder.name: sorted(set(folder.iterdir()) - {folder / "map.toml"})
    for folder in sorted(_EXAMPLES.iterdir())
    if folder.is_dir()
}
_SCRATCH = tempfile.TemporaryDirectory()
_CELL_WORDS = barred(
    '","|N/A|1e308|1e-320|-0|99999999999999999999|Rs. |₹| lakh|%|\u096f|²|\0|\ufeff'
    "|0000-01-01|9999-12-31|31/02/| Nov |T23:59:60| pm|45000"
)


def _saved(name: str, text: str) -> Path:
    path = Path(_SCRATCH.name, name)
    path.write_bytes(as_bytes(text))
    return path


def _works(read: Callable[..., object], *arguments: object) -> bool:
    try:
        read(*arguments)
    except UsageError:
        return False
    return True


def _imports(environment: str, files: list[Path], map_path: Path) -> bool:
    return _works(import_pack, environment, files, map_path, Path(_SCRATCH.name, "pack"), Report())


def maps() -> Target:
    """A map, used to import each environment's example."""

    def accepts(text: str) -> bool:
        path = _saved("map.toml", text)
        return any(_imports(name, files, path) for name, files in _FILES.items())

    seeds = [(_EXAMPLES / name / "map.toml").read_text() for name in _FILES]
    seeds += [
        f'{seed}[format]\nencoding = "utf-8"\ndecimal = "."\ndates = "day-first"\n'
        for seed in seeds
    ]
    words = barred(
        '""|a = 1\n|[a]\n|[[a]]\n|{a=|"a".|"x",|\\u0000|utf-16|idna|hex|unicode_escape'
        '|, per = "DSCR"|, unit = "crore"|, yes = [1]|serial_dates = 1904\n|'
        'show = []\n|time = "Date"\n|bad = "Leader"\n'
        '|ip_address = "Device"\n|declined = "Narration"\n|day_zero = 9999-12-31\n'
    )
    frames = ("…a = 1", "[…a]\nb = 1", "a = …1", seeds[0].replace("DSCR", "…"))
    return Target(accepts, seeds, words, dict.fromkeys(frames, MAX_MAP_BYTES))


def tables() -> Target:
    """A CSV file, in place of the example table that it is most like, drafted and imported."""
    examples = [
        (name, path, path.read_text())
        for name, files in _FILES.items()
        for path in files
        if path.suffix == ".csv"
    ]

    def accepts(text: str) -> bool:
        lines = set(text.splitlines())
        name, old, _ = max(examples, key=lambda one: len(lines.intersection(one[2].splitlines())))
        files = [_saved(old.name, text) if path == old else path for path in _FILES[name]]
        _works(importer_for(name).draft, files)
        return _imports(name, files, _EXAMPLES / name / "map.toml")

    seeds = [text for _, _, text in examples]
    frames = ("…", seeds[0].partition("\n")[0] + "\n…")
    return Target(accepts, seeds, _CELL_WORDS, dict.fromkeys(frames, csv.field_size_limit()))


def cells() -> Target:
    """Cells, parted by bars, as one column of numbers in each unit, of dates and of flags."""
    how = Format(serial_dates=1900)

    def accepts(text: str) -> bool:
        rows = io.StringIO()
        csv.writer(rows, delimiter=";").writerows([("id", "value"), *enumerate(text.split("|"))])
        try:
            table = Table(_saved("cells.csv", rows.getvalue()), ["value"], how, Report())
        except UsageError:
            return False
        reads = [(table.moments, Column(column="value")), (table.flags, Flag(column="value"))]
        for unit in ("number", "percent", "lakh"):
            reads.append((table.numbers, Measure(column="value", unit=unit)))
        return sum(_works(*read) for read in reads) > 0

    seeds = (
        "5,00,000|Rs. 850.50/-|₹1.275 crore|(1.5)|3-|1’234.5|1e-3|1.2x|12%|yes|0.0",
        "1.234|2,5|1.234.567,5|12,5 %|-",
        "05/11/2025|5.11.25|2025-11-05T00:00:00Z|Wed, 5th Nov 2025|20251105|5/11/2025 12:00 AM",
    )
    return Target(accepts, seeds, _CELL_WORDS, {"…": csv.field_size_limit()})


def mail() -> Target:
    """An mbox, a line of JSON or an .eml file, by how the text begins."""

    def accepts(text: str) -> bool:
        kind = "mbox" if text.startswith("From ") else "jsonl" if text.startswith("{") else "eml"
        path = _saved(f"mail.{kind}", text)
        return _works(read_mail, [path], ("Subject", "From", "To"), Format(), Report())

    date = "Date: Mon, 16 Jun 2025 10:00:00 +0530\n"
    html = f"{date}Content-Type: text/html\n\n"
    parts = f"{date}Content-Type: multipart/mixed; boundary=b\n\n--b\n"
    seeds = (
        (_EXAMPLES / "dispute/mail.mbox").read_text()[:1500],
        f'{date}From: "Rao, K" <k@a.example> (accounts)\nTo: all: a@b.example, c@[1.2.3.4];\n'
        "Subject: =?utf-8?q?=E2=82=B9?= =?utf-8?b?NQ==?=\n"
        "Content-Type: text/plain; format=flowed; delsp=yes; charset*=utf-8''utf-8\n\nPay \n> now",
        f'{html}<div style="margin-left: 2em; margin-top: 1em">Pay<blockquote>no</blockquote>'
        '<ol start="2"><li value="3">a</ol><table><tr><td align=right>5<td>&amp;</table><pre> x',
        f"{parts}Content-Transfer-Encoding: base64\nContent-Disposition: inline; filename=a\n\n"
        f"UGF5\n--b\nContent-Type: message/rfc822\n\n{html}<p>Pay\n--b--\n",
        '{"id": 1, "date": "05/11/2025", "subject": "Bill", "html": "<p>Pay \\u20b95</p>"}',
    )
    words = barred(
        "=?utf-8?q?a?= |=?|a@b,|; a=b|*0*=|\n a|\n--b\n|\n--b\n\na|=\n|> |utf-7|idna|\\ud800"
        "|<p>a|<br>|<li>a|<td>a|<tr><td>a|<table><td>a|<blockquote>a</blockquote>|<blockquote>a"
        "|&#|99999999"
    )
    frames = {
        f"{date}Subject: …\n\nPay": MAX_HEADER_CHARS,
        f"{date}To: …\n\nPay": MAX_HEADER_CHARS,
        f"{date}Content-Type: text/plain; …\n\nPay": MAX_HEADER_CHARS,
        "Date: …\n\nPay": MAX_MARKUP_CHARS,
        f"{parts}\n…": MAX_MARKUP_CHARS,
        f"{html}<table>…": MAX_MARKUP_CHARS,
        '{"id": 1, "date": "2025-11-05", "body": "…"}': MAX_MARKUP_CHARS,
    }
    return Target(accepts, seeds, words, frames)


def rates() -> Target:
    """A table of Bank Rates."""
    seeds = (
        "effective_date,rate\n2025-12-05,5.50\n2027-03-31 00:00:00,5.25%\n",
        'RBI\nw.e.f.;Repo rate;Bank Rate\n# note;;\n25/12/2025;5,25;"5,5"\n5 Jan 2027;5;5.25E+00\n',
    )
    words = (*_CELL_WORDS, "date,", "rate,", "2025-12-05,5.5\n")
    frames = ("…", "date,rate\n…", "date,rate" + "," * 90 + "\n…")
    accepts = functools.partial(_works, lambda text: rate_file.read_rates(_saved("rates", text)))
    return Target(accepts, seeds, words, dict.fromkeys(frames, rate_file.MAX_BYTES))
