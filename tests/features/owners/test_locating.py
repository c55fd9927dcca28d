"""A test's file and owners are found from a partial path, a class, a module or a package."""

import pytest

from bot.features.owners.load_owners import load_ownership
from bot.features.owners.ownership import Location, Ownership
from bot.github.quota import DELIVERY
from bot.model.caller import SYSTEM
from bot.model.durations import DAY
from bot.model.owners import MAX_CODEOWNERS_BYTES, FileListing
from tests.fakes.github import failure

CODEOWNERS = "/pay/ @pay\n/web/ @web"
FILES = (
    "go.mod",
    "root_test.go",
    "pay/tests/__init__.py",
    "pay/tests/test_card.py",
    "pay/tests/test_api.py",
    "web/tests/test_api.py",
    "pay/src/test/java/com/acme/pay/UtilTest.java",
    "web/src/test/java/com/acme/web/UtilTest.java",
    "pay/Acme.Pay.Tests/Unit/InvoiceTests.cs",
    "pay/db/a_test.go",
    "pay/db/b_test.go",
    "web/go.mod",
    "web/db/a_test.go",
    "web/a/index.test.ts",
    "web/b/index.test.ts",
    "web/src/parser/mod.rs",
    "pay/src/Checkout.java",
)


@pytest.mark.parametrize(
    ("file", "name", "path", "owner"),
    [
        ("tests/test_card.py", None, "pay/tests/test_card.py", "@pay"),
        ("/home/runner/work/w/w/web/a/index.test.ts", None, "web/a/index.test.ts", "@web"),
        (r"D:\a\w\w\pay\tests\test_api.py", None, "pay/tests/test_api.py", "@pay"),
        ("pay/tests/test_new.py", None, "pay/tests/test_new.py", "@pay"),
        ("pay/new/test_new.py", None, "pay/new/test_new.py", "@pay"),
        ("a/new.test.ts", None, None, None),
        ("tests/test_api.py", None, None, None),
        ("index.test.ts", None, None, "@web"),
        ("node_modules/x/web/a/index.test.ts", None, None, None),
        (None, "tests.test_card.TestRefund", "pay/tests/test_card.py", "@pay"),
        (None, "tests/test_card.py::test_refund", "pay/tests/test_card.py", "@pay"),
        (None, "tests.test_api", None, None),
        (None, "tests.test_gone", None, None),
        (None, "com.acme.web.UtilTest$Inner", FILES[7], "@web"),
        ("UtilTest.java", "com.acme.pay.UtilTest", FILES[6], "@pay"),
        (None, "UtilTest", None, None),
        (None, "Acme.Pay.InvoiceTests.Adds(a: 1.5)", FILES[8], "@pay"),
        (None, "github.com/acme/widgets/pay/db", "pay/db", "@pay"),
        (None, "example.com/web/v2/db", "web/db", "@web"),
        (None, "github.com/acme/widgets", ".", None),
        ("a_test.go", "github.com/acme/widgets/pay/db", "pay/db/a_test.go", "@pay"),
        (None, "parser::tests::empty", "web/src/parser/mod.rs", "@web"),
        (None, "Checkout shows the total", None, None),
    ],
)
def test_a_test_is_located_unless_it_is_ambiguous(file, name, path, owner):
    ownership = Ownership(CODEOWNERS, FileListing(FILES, is_complete=True))

    assert ownership.locate(file, name) == Location(path, (owner,) if owner else ())


def test_an_incomplete_listing_resolves_only_full_paths():
    ownership = Ownership(CODEOWNERS, FileListing(FILES))

    assert ownership.locate("web/unlisted/a.ts").owners == ("@web",)
    assert ownership.locate("test_card.py", "tests.test_card") == Location()


@pytest.fixture
def load(laptime, repo):
    async def read():
        history = laptime.app.history(SYSTEM, DELIVERY)
        return await load_ownership(history, await history.repo(repo.name))

    return lambda: laptime.call(read())


def test_a_truncated_tree_is_listed_by_directory_and_cached(github, repo, load, clock):
    github.files.put(repo, dict.fromkeys(FILES, "") | {"docs/CODEOWNERS": CODEOWNERS})
    github.files.tree_limit = 20

    assert load().locate("test_card.py") == Location("pay/tests/test_card.py", ("@pay",))
    github.log.clear()
    load()
    assert [request.path for request in github.log] == ["/repos/acme/widgets"]

    clock.advance(DAY)
    github.interfere = lambda request: failure(502) if "/widgets/" in request.path else None
    assert load().locate("test_card.py").owners == ("@pay",)


def test_only_the_first_file_on_the_default_branch_counts(github, repo, load, clock):
    github.files.put(repo, {".github/CODEOWNERS": "* @pull"}, "feature")
    github.files.put(repo, {"CODEOWNERS": "* @root", "docs/CODEOWNERS": "* @docs"}, "main")
    assert load().codeowners.all_owners == {"@root"}

    clock.advance(DAY)
    github.files.put(repo, {"CODEOWNERS": "* @root\n#" + "x" * MAX_CODEOWNERS_BYTES}, "main")
    assert not load().codeowners


def test_a_missing_permission_differs_from_a_missing_file(github, load):
    github.files.forbidden = True
    assert load() is None

    github.files.forbidden = False
    assert not load().codeowners
