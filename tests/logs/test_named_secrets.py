"""Test the masking of values that follow a secret-like name."""

import random
import string

import pytest

from bot.logs import mask
from tests.logs.builders import failure_excerpt

SECRET = "Zq7Xw2Kp9Lm4"
NAMES = [
    *("password", "passwd", "passphrase", "pwd", "secret", "token", "credentials", "db pass"),
    *("api key", "access key", "private key", "client secret", "auth token", "authorization"),
    *("cookie", "secret key base", "api key prod", "db password 2", "x amz security token"),
]
NAME_STYLES = [
    "_".join,
    "-".join,
    ".".join,
    lambda words: "_".join(words).upper(),
    lambda words: "".join(word.title() for word in words),
    lambda words: "-".join(word.title() for word in words),
]
QUOTED_FORMS = [
    *("{name}={value}", "{name} = {value}", "{name} := {value}", "{name}: {value}"),
    *("{name}:{value}", ":{name}=>{value}", "{key} => {value}", "{{{key}: {value}}}"),
    *("{{{key}:{value},", "({key}, {value})", "env[{key}] = {value}", "{name}: str = {value}"),
    *("{name}: Some({value})", "{key}: [{value}]", "--{name} {value}", "--{name}={value}"),
    *("[{q}run{q}, {q}--{name}{q}, {value}]", "<add key={key} value={value}/>"),
    *("{{{q}name{q}: {key}, {q}value{q}: {value}}}", "setHeader({key}, {value})"),
]
BARE_FORMS = [
    *("{name}={value}", "export {name}={value} && make", "{name} = {value}", "{name}: {value}"),
    *("-D{name}={value}", "--{name} {value}", "Server=db; {name}={value};", "[{name}] => {value}"),
    *("<{name}>{value}</{name}>", "{name}\t{value}", "{name} is {value}", "{name}%3D{value}"),
    *("map[{name}:[{value}]]", "{name}: Bearer {value}", "Key={name},Value={value}"),
]
SURROUNDINGS = ["{}", "Error: {} was refused", "E   ValueError: {}", "FAILED a.py::test_b[{}]"]


def random_spelling(rng):
    """Return a line and the two halves of the secret in it."""
    halves = [
        f"{rng.choice(string.ascii_uppercase)}{rng.randrange(10)}"
        f"{''.join(rng.choices(string.ascii_letters, k=4))}{rng.randrange(10)}"
        for _ in range(2)
    ]
    name = rng.choice(NAME_STYLES)(rng.choice(NAMES).split())
    if rng.random() < 0.4:
        value = rng.choice(["", *"&;,!@#$%^*/+=:.-_|?)"]).join(halves)
        text = rng.choice(BARE_FORMS).format(name=name, value=value)
    else:
        quote, prefix = rng.choice(['"', "'", '\\"', "`", "&quot;"]), rng.choice(["", "", "b", "u"])
        secret = rng.choice(["", *" &;,=:)}", ", "]).join(halves)
        key, value = (f"{prefix}{quote}{part}{quote}" for part in (name, secret))
        form = rng.choice(QUOTED_FORMS)
        if "value" in form.replace("{value}", ""):
            key = f"{quote}{name}{quote}"
        text = form.format(name=name, key=key, value=value, q=quote)
    return rng.choice(SURROUNDINGS).format(text), halves


def test_no_part_of_a_named_secret_survives_in_any_spelling():
    rng = random.Random(1)
    for _ in range(2000):
        line, halves = random_spelling(rng)

        masked = mask(line)

        assert not any(half in masked for half in halves), line
        assert mask(masked) == masked, line


@pytest.mark.parametrize("secret", [SECRET, "hunter2"])
@pytest.mark.parametrize(
    ("form", "expected"),
    [
        ("['deploy', '--password', '{}']", "['deploy', '--password', '***']"),
        ("connect(password=b'{}', port=1)", "connect(password=b'***', port=1)"),
        ("DB_PASSWORD=x7&{} make", "DB_PASSWORD=*** make"),
        (':password=>"{}"', ':password=>"***"'),
        ("Authorization: Api-Key {} failed", "Authorization: Api-Key *** failed"),
        ("Authorization: Splunk {}", "Authorization: Splunk ***"),
        ('Authorization: Digest user="a", response="{}"', "Authorization: Digest ***"),
        ("('authorization', 'Bearer {}')", "('authorization', '***')"),
        ("{{'Cookie': 'session={}'}}", "{'Cookie': '***'}"),
        ("Server=db; Pwd={};Port=1", "Server=db; Pwd=***;Port=1"),
        ("API_KEY_PROD={}", "API_KEY_PROD=***"),
        ("VAULT_SECRET_ID={}", "VAULT_SECRET_ID=***"),
        ("db_password_replica={}", "db_password_replica=***"),
        ("apiKeyStripe: '{}'", "apiKeyStripe: '***'"),
        ("GET /a?token={}&page=2", "GET /a?token=***&page=2"),
        ("login shop password {}", "login shop password ***"),
        ('password="a\\"{}" user=b', 'password="***" user=b'),
    ],
)
def test_only_the_value_is_masked(form, expected, secret):
    assert mask(form.format(secret)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Unexpected token: }",
        "Unexpected token: 'else'",
        "Unexpected token '<', \"<!DOCTYPE \"... is not valid JSON",
        "KeyError: 'password'",
        "FAILED tests/test_auth.py::test_password_reset - AssertionError: no mail",
        "test_password_reset: FAILED",
        "test_token: FAILED",
        "test_password_reset (tests.test_auth.PasswordTests) ... ERROR",
        "--- FAIL: TestRefreshToken (0.01s)",
        "token_test.go:45: got 401, want 200",
        "src/auth/password.ts:12:3 - error TS2322",
        "PasswordResetTest.sendsMail:45 expected: <1> but was: <0>",
        "missing 2 required positional arguments: 'password' and 'user'",
        "assert ['user', 'password', 'email'] == ['user']",
        "Invalid password: too short",
        "GITHUB_TOKEN: unbound variable",
        "Authorization: header is missing",
        "error: --token is required",
        "docker login --password-stdin ghcr.io",
        "usage: login <token> [options]",
        "max_tokens=4096 tokenizer=gpt2 token_type=bearer",
        "Client(token=None, password='')",
        "token: ${{ secrets.DEPLOY }}",
        "id-token: write",
        "PWD=/home/runner/work",
        "cache-key: Linux-node-3f9a1c07be77",
        "pass=3 fail=1",
        "> Task :credentials:compileJava FAILED",
        "Could not resolve com.acme:auth-token:1.2.0",
        'echo "GH_TOKEN=***" >> "$GITHUB_ENV"',
        'input("Password: ", "hidden")',
        "expected `Vec<Token>`, found `Option<Token>`",
    ],
)
def test_text_that_only_mentions_a_secret_stays_readable(text):
    assert mask(text) == text


@pytest.mark.parametrize("secret", [SECRET, "Summer-2024!"])
@pytest.mark.parametrize(
    "form",
    [
        "Command '['docker', 'login', '-u', 'me', '-p', '<S>']' returned non-zero exit status 1.",
        *("['mysql', '-p<S>']", "['curl', '-u', 'me:<S>']", '["redis-cli","-a","<S>"]'),
        *("args: [deploy, --password, <S>]", '.setPassword("<S>")', 'password("<S>")'),
        *("password <- '<S>'", "| password | <S> |", "IDENTIFIED BY '<S>'"),
        *("ConvertTo-SecureString '<S>'", '<input name="password" type="text" value="<S>">'),
        *("- name: DB_PASSWORD\n  value: <S>", '"password":\n "<S>"', "password: |\n  a\n  <S>"),
        *("deploy --password \\\n  <S>", "api_key_eu=<S>", "password_eu: <S>"),
        *("ENV DB_PASSWORD <S>", "WITH PASSWORD '<S>'", '{:password "<S>"}'),
        *("machine a login b password <S>", "npm config set _authToken <S>"),
    ],
)
def test_a_labelled_secret_is_masked_in_lists_calls_tables_and_on_the_next_line(form, secret):
    text = form.replace("<S>", secret)

    assert secret not in mask(text)
    assert mask(mask(text)) == mask(text)
    assert secret not in repr(failure_excerpt(f"Error: rejected\n{text}"))


@pytest.mark.parametrize(
    "text",
    [
        *("Password:\nError: no terminal", "secrets:\n  deploy: x", 'getSecret("db")'),
        *("| password | email |", "missing --token, exiting", "Unexpected token 'else'"),
    ],
)
def test_text_after_a_secrets_name_that_is_not_its_value_stays_readable(text):
    assert mask(text) == text
