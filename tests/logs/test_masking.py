"""Test that credentials are masked in log excerpts and that other text is not."""

import pytest

from bot.logs import excerpt_from_annotations, mask
from tests.logs.builders import failure_excerpt

SECRET = "Zq7Xw2Kp9Lm4"


@pytest.mark.parametrize(
    "form",
    [
        "ghp_{0}{0}{0}",
        "github_pat_{0}_{0}",
        "xoxb-1-{0}",
        'client_secret   = "{0}"',
        "app:{0}@tcp(db:3306)/app",
        "mysqldump -u root -p{0}",
        "twine upload -p {0}",
        "PASS={0}",
        "openssl rsa -passin pass:{0}",
        "npm_{0}{0}{0}",
        "sk-ant-{0}{0}",
        "sk_live_{0}",
        "eyJ{0}.eyJ{0}.{0}",
        "postgres://shop:{0}@db/shop",
        "postgres://shop:a@b/{0}@db/shop",
        "https://{0}{0}@acme.dev/a.git",
        "https://hooks.slack.com/services/T1/B1/{0}",
        "https://discord.com/api/webhooks/1/{0}",
        "https://a.blob.core.windows.net/b?sv=1&sig={0}%3D&se=2",
        "https://s3.amazonaws.com/a?X-Amz-Signature={0}",
        "Authorization: Bearer {0}",
        "authorization: {0}",
        "{{'Authorization': 'token {0}'}}",
        "Cookie: a=b; session={0}",
        "X-Api-Key: {0} was refused",
        "DB_PASSWORD={0}",
        "AWS_SECRET_ACCESS_KEY = {0}",
        "password='a {0}'",
        '{{"client_secret": "{0}"}}',
        "//registry.npmjs.org/:_authToken={0}",
        "deploy --token {0}",
        "mvn -Dsonar.login={0}",
        "keytool -storepass {0}",
        "dotnet nuget push a.nupkg -k {0}",
        "redis-cli -h cache -a {0}",
        "cio{0}{0}{0}",
        "sqp_{0}{0}",
        "jdbc:oracle:thin:shop/{0}@db",
        "https://a.webhook.office.com/webhookb2/{0}",
        "composer config github-oauth.github.com {0}",
        '{{"github-oauth": {{"github.com": "{0}"}}}}',
        "STRIPE_KEY={0}",
        "DB_PASSWORD_PROD={0}",
        "[password] => {0}",
        '<add key="ClearTextPassword" value="{0}" />',
        '{{"name": "DB_PASSWORD", "value": "{0}"}}',
        "invalid token '{0}'",
        "curl -u shop:{0} acme.dev",
        "docker login -u shop -p {0}",
        "{0}/{0}+{0}{0}==",
        "-----BEGIN RSA PRIVATE KEY-----\\n{0}\\n-----END RSA PRIVATE KEY-----",
        "-----BEGIN PRIVATE KEY-----\n{0}\n{0}\n-----END PRIVATE KEY-----",
    ],
)
def test_a_credential_is_in_no_part_of_an_excerpt(form):
    text = form.format(SECRET)
    output = f"Error: refused {text}\nFAILED tests/a.py::test_b[{text}]"

    assert SECRET not in mask(text)
    assert SECRET not in repr(failure_excerpt(output, command=text.split("\n")[0]))
    assert SECRET not in repr(failure_excerpt(f"Error: refused {text}"))
    assert SECRET not in repr(excerpt_from_annotations([output]))


@pytest.mark.parametrize(
    "line",
    [
        f"Error: {'word ' * 37}ghp_{SECRET * 3}",
        f"Error: ghp_{SECRET[:3]}\x1b[0m{SECRET[3:]}{SECRET * 2}",
        f"Error: https://shop:12-{SECRET}@db",
        f"FAILED tests/a.py::test_b[xoxb-12-34-{SECRET}]",
    ],
)
def test_a_credential_is_masked_despite_truncation_colour_codes_or_normalization(line):
    assert SECRET[:3] not in repr(failure_excerpt(line))


@pytest.mark.parametrize(
    "text",
    [
        "SyntaxError: Unexpected token: punc (})",
        "Input required and not supplied: token",
        "FAILED tests/test_token.py::test_password - KeyError: 'secret'",
        "test auth::token::refreshes ... FAILED",
        "assert token == expected",
        "Unexpected token 'instanceof_operator'",
        "--- PASS: TestCart/v2 (0.1s)",
        "PASS: test_cart_totals_1",
        "TOKEN_FILE=/run/a",
        "fatal: bad object 3f9a1c07be77d2103f9a1c07be77d2103f9a1c07",
        "src/main/java/com/acme/shop/AbstractSingletonProxyFactoryBean2Test.java",
        "shouldReturnHttp404WhenTheOAuth2ClientIdIsNotInTheDb() FAILED",
        "https://registry.npmjs.org:443/@acme/shop",
        "docker run -u 1000:1000 shop",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert mask(text) == text
