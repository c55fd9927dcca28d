"""Hostile and damaged files get a note, under a cap on memory and processor time."""

import json
import random
import struct
import subprocess
import sys
import zipfile
import zlib

import pytest

from bot.test_formats import limits
from tests.harness import ROOT
from tests.test_formats.builders import case, junit, read, zipped

MB = 1_000_000
READ_UNDER_CAPS = """
import json, resource, sys
from bot.test_formats.reader import read_reports
resource.setrlimit(resource.RLIMIT_AS, (200_000_000, 200_000_000))
resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
print(json.dumps([read_reports("upload", open(path, "rb")).notes for path in sys.argv[1:]]))
"""


def raw_zip(data, size, *, files=1):
    """Build a zip whose entries all point at the same Deflate data, and state this size."""
    fields = struct.pack("<5H3L2H", 20, 0, 8, 0, 0, 0, len(data), size, 5, 0)
    local = b"PK\x03\x04" + fields + b"a.xml" + data
    directory = (b"PK\x01\x02\x14\x00" + fields + bytes(14) + b"a.xml") * files
    count = min(files, 0xFFFF)
    end = struct.pack("<4H2LH", 0, 0, count, count, len(directory), len(local), 0)
    return local + directory + b"PK\x05\x06" + end


def deflated_spaces(megabytes):
    """Compress the start of a report and a long run of spaces, without ever holding them."""
    compressor = zlib.compressobj(wbits=-15)
    start, block = (
        compressor.compress(data) + compressor.flush(zlib.Z_FULL_FLUSH)
        for data in (b"<testsuite>", b" " * MB)
    )
    return start + block * megabytes + compressor.flush()


def test_bombs_are_refused_under_a_cap_on_memory_and_time(tmp_path):
    gigabytes = deflated_spaces(4000)
    laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    bombs = [
        (raw_zip(gigabytes, 4000 * MB), "expands to more than the limit"),
        (raw_zip(gigabytes, 1000), "cut off or damaged"),
        (raw_zip(b"", 0, files=100_000), "limit of 20,000 files"),
        (raw_zip(b"", 0, files=20_001), "limit of 20,000 files"),
        (f'<!DOCTYPE a [<!ENTITY e0 "ha">{laughs}]>{junit(case("&e12;"))}', "entity"),
        (f'<!DOCTYPE a [<!ENTITY e SYSTEM "absent.txt">]>{junit(case("a", "&e;"))}', "entity"),
        ("<testsuite>" * 100_000, "nested deeper"),
        ('{"results": {"tests": ' + "[" * 100_000, "nested deeper"),
        ('{"Action":"run","x":' + "[" * 100_000, "nested deeper"),
        (zipped({"1.zip": zipped({"2.zip": zipped({"a.xml": junit()})})}), "nested deeper"),
        (zipped({"a.xml": junit()}, zipfile.ZIP_BZIP2), "other than Deflate"),
        (junit(case("x" * 5 * MB)), "a tag over the limit"),
        ('{"results": {"tests": ["' + "x" * 5 * MB, "over the limit"),
        ('{"Action":"run"}\n' + "x" * 5 * MB, "a line over the limit"),
        (junit(*(f"<t{n}/>" for n in range(11_000))), "kinds of tag"),
    ]
    paths = [tmp_path / str(number) for number in range(len(bombs))]
    for path, (content, _) in zip(paths, bombs, strict=True):
        path.write_bytes(content.encode() if isinstance(content, str) else content)

    output = subprocess.check_output([sys.executable, "-c", READ_UNDER_CAPS, *paths], cwd=ROOT)

    for (note,), (_, reason) in zip(json.loads(output), bombs, strict=True):
        assert reason in note


@pytest.mark.parametrize(
    ("limit", "value", "words"),
    [
        ("MAX_TESTS", 3, "3 tests"),
        ("MAX_ELEMENTS", 5, "5 elements"),
        ("MAX_EXPANDED_BYTES", 50_000, "50,000 expanded bytes"),
        ("MAX_NAME_CHARACTERS", 30_000, "characters of test names"),
        ("MAX_MASKED_CHARACTERS", 3000, "may hold secrets"),
    ],
)
def test_the_files_of_an_archive_share_one_budget(monkeypatch, limit, value, words):
    monkeypatch.setattr(limits, limit, value)
    output = " " * 20_000
    files = {
        name: junit(case(f"a={name} " * 3000, output), case("b")) for name in ("x", "y", "z", "w")
    }

    found = read(zipped(files))

    assert 0 < len(found.reports) < 4
    assert found.notes[0].startswith("Skipped the rest of “upload”")
    assert words in found.notes[0]


def test_damaged_reports_and_archives_never_raise(shared):
    rng = random.Random(21)
    samples = [path.read_bytes() for path in sorted((shared / "test-reports").iterdir())]
    samples = [sample for sample in samples if len(sample) < 20_000]
    samples.append(
        b'{"results": {"tests": [{"name": "a", "status": "passed", "duration": 1, "suite": []}]}}'
    )
    samples += [zipped({"a": sample, "b.zip": zipped({"c": sample})}) for sample in samples[:12]]
    pieces = [*(b'< > " & { ] \\ud800 1e999 - &#0; \xff \x00 null ,'.split()), b"9" * 400, b""]
    outcomes = set()

    for _ in range(1500):
        data = bytearray(rng.choice(samples))
        for _ in range(rng.randint(1, 3)):
            start = rng.randrange(len(data) + 1)
            piece = rng.choice([rng.choice(pieces), rng.randbytes(2)])
            data[start : start + rng.choice([0, len(piece), len(piece), 200])] = piece
        found = read(bytes(data))
        outcomes.add((bool(found.reports), bool(found.notes)))
        for result in found.cases:
            assert result.id.encode()
            assert 0 <= result.seconds < 10**7

    assert len(outcomes) == 4
