"""Recognize a test runner in a log, and say how to make it write a report."""

import re

from msgspec import Struct


class RunnerHint(Struct, frozen=True):
    runner: str
    pattern: str
    """Matches the runner's command or its own output, but not a line that only installs it."""
    command: str
    path: str


_COMMAND = r"##\[group\]Run (?!.{0,80}\binstall\b).{0,80}?\b"
_HINTS = (
    RunnerHint(
        "pytest",
        rf"= test session starts =|{_COMMAND}pytest\b",
        "pytest --junitxml=junit.xml",
        "junit.xml",
    ),
    RunnerHint(
        "Playwright",
        r"\bplaywright test\b|Running \d+ tests? using \d+ workers?",
        "PLAYWRIGHT_JUNIT_OUTPUT_NAME=junit.xml npx playwright test --reporter=list,junit",
        "junit.xml",
    ),
    RunnerHint(
        "Vitest",
        rf"> vitest\b| Test Files .{{0,40}}\d+ (?:passed|failed)|{_COMMAND}vitest\b",
        "npx vitest run --reporter=default --reporter=junit --outputFile.junit=junit.xml",
        "junit.xml",
    ),
    RunnerHint(
        "Jest",
        rf"> jest\b|Test Suites: |{_COMMAND}jest\b",
        "npm install --no-save jest-junit && npx jest --reporters=default --reporters=jest-junit",
        "junit.xml",
    ),
    RunnerHint(
        "go test",
        rf"{_COMMAND}go test\b|--- (?:PASS|FAIL): Test| ok  \t\S",
        "go test -json ./... > go-test.json",
        "go-test.json",
    ),
    RunnerHint(
        "Maven",
        r"--- (?:maven-)?surefire(?:-plugin)?:",
        "mvn test",
        '"**/target/surefire-reports/*.xml"',
    ),
    RunnerHint(
        "Gradle", r"> Task \S{0,200}:test\b", "./gradlew test", '"**/build/test-results/**/*.xml"'
    ),
    RunnerHint(
        ".NET",
        rf"{_COMMAND}dotnet test\b|Starting test execution",
        "dotnet test --logger trx --results-directory test-results",
        "test-results",
    ),
    RunnerHint(
        "Cargo",
        rf"{_COMMAND}cargo (?:test|nextest)\b|test result: (?:ok|FAILED)\.",
        'cargo nextest run # with path = "junit.xml" under [profile.default.junit] in '
        ".config/nextest.toml",
        "target/nextest/default/junit.xml",
    ),
    RunnerHint(
        "RSpec",
        rf"{_COMMAND}rspec\b| \d+ examples?, \d+ failures?",
        "bundle exec rspec -f progress -f RspecJunitFormatter -o junit.xml # gem "
        "rspec_junit_formatter",
        "junit.xml",
    ),
    RunnerHint(
        "PHPUnit",
        rf"{_COMMAND}phpunit\b|PHPUnit [\d.]+ by",
        "vendor/bin/phpunit --log-junit junit.xml",
        "junit.xml",
    ),
)


def recognize_runner(log: str) -> RunnerHint | None:
    return next((hint for hint in _HINTS if re.search(hint.pattern, log)), None)


def workflow_steps(hint: RunnerHint | None) -> str:
    """Write the steps that produce and upload a report. Each matrix leg needs its own name."""
    run = [f"- run: {hint.command}"] if hint else []
    upload = [
        "- uses: actions/upload-artifact@v4",
        "  if: ${{ !cancelled() }}",
        "  with:",
        "    name: junit-${{ github.job }}-${{ strategy.job-index }}-attempt-"
        "${{ github.run_attempt }}",
        f"    path: {hint.path if hint else 'junit.xml'}",
    ]
    return "\n".join(run + upload)
