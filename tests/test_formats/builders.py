"""Small reports and archives for tests."""

import io
import zipfile

from bot.test_formats.reader import read_reports


def case(name, inside="", *, classname="pkg.Suite", time=1, more=""):
    attributes = f'classname="{classname}" name="{name}" time="{time}" {more}'
    return f"<testcase {attributes}>{inside}</testcase>"


def junit(*cases, suite="unit"):
    return f'<testsuite name="{suite}">{"".join(cases)}</testsuite>'


def zipped(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return buffer.getvalue()


def read(content):
    return read_reports("upload", io.BytesIO(content.encode() if type(content) is str else content))


def results(content):
    found = read(content)
    assert found.notes == ()
    return [(case.id, case.result) for case in found.cases]
