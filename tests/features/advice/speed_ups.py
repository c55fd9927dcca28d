"""The state of 25 projects before a merged change made their CI faster or cheaper.

Each function is named after its project. The times, the tools and the signs come from the pull
request that its docstring names. The rest, such as the number of runs, is made up. The expected
job and kind are model-labelled.
"""

import json
from itertools import product

import yaml

from bot.features.advice.ranking import advise
from bot.features.advice.workflow_history import WorkflowRuns
from tests.build_logs import read_log
from tests.workflows import files_of, make_job, make_run

CHECKOUT = {"uses": "actions/checkout@v5"}
BOTH = {"push": {"branches": ["main"]}, "pull_request": {}}
RUST_CACHE = {"name": "Cache", "uses": "Swatinem/rust-cache@v2"}
BUILDX = {"uses": "docker/setup-buildx-action@v3"}
IMAGE = {"name": "Image", "uses": "docker/build-push-action@v6"}
QEMU = {"uses": "docker/setup-qemu-action@v3"}
RUNS = 20


class Project:
    """A workflow with its runs. `jobs_of` and `facts_of` are given each run's index."""

    def __init__(self, jobs, jobs_of, *, on=BOTH, facts_of=None, log_of=None, files_of=None):
        self.text = yaml.safe_dump(
            json.loads(json.dumps({"jobs": jobs})), sort_keys=False, width=200
        )
        self.text = f"on:\n{_indented(on)}{self.text}"
        facts_of = facts_of or mixed_events
        self.runs = [make_run(*jobs_of(n), **{"at": n * 20_000} | facts_of(n)) for n in range(RUNS)]
        latest = list(enumerate(self.runs))[-6:] if log_of else []
        self.logs = {run.jobs[0].id: read_log(log_of(n)) for n, run in latest}
        self.files = {run.id: files_of(n) for n, run in enumerate(self.runs) if files_of}

    def advice(self, kind=None):
        runs = WorkflowRuns(self.runs, files_of(self.text), "main", self.logs, self.files)
        return [item for item in advise([runs], {}).recommendations if kind in (None, item.kind)]


def _indented(data):
    return "".join(f"  {line}\n" for line in yaml.safe_dump(data).splitlines())


def mixed_events(n):
    return {"event": "pull_request", "branch": f"change-{n}"} if n % 2 else {}


def job(*steps, **keys):
    return {"runs-on": "ubuntu-latest", **keys, "steps": [CHECKOUT, *steps]}


def matrix_job(*steps, **axes):
    runner = {"runs-on": "${{ matrix.os }}"} if "os" in axes else {}
    return job(*steps, **runner, strategy={"matrix": axes})


def run(name, script):
    return {"name": name, "run": script}


def one_job(name, definition, times, **more):
    times_of = times if callable(times) else lambda n: times
    return Project({name: definition}, lambda n: [make_job(name, steps=times_of(n))], **more)


def node(script="make build-ci -j4 V=1", **more):
    """nodejs/node#52839"""
    compiling = "g++ -o out/a.o ../src/a.cc -O3 -c\n" * 200
    steps = run("Build", script), run("Test", "make run-ci -j4")
    return one_job(
        "test-linux", job(*steps), {"Build": 4860, "Test": 900}, log_of=lambda n: compiling, **more
    )


def adios2(*steps):
    """ornladios/ADIOS2#3705"""
    build = run("Configure", "cmake -B build"), run("Build", "cmake --build build")
    times = {"Configure": 40, "Build": 630}
    return Project(
        {"linux": matrix_job(*steps, *build, compiler=["gcc", "clang"])},
        lambda n: [make_job(f"linux ({name})", steps=times) for name in ("gcc", "clang")],
    )


def open_asset_tools():
    """Laupetin/OpenAssetTools#903"""
    steps = run("Generate", "./generate.sh"), run("Build", "make -C build -j$(nproc) all")
    env = {"CC": "gcc-13", "CXX": "g++-13"}
    return one_job("build-test", job(*steps, env=env), {"Generate": 10, "Build": 420})


def wire(summary="812 actionable tasks: 812 executed"):
    """square/wire#3424"""
    steps = {"uses": "gradle/actions/setup-gradle@v5"}, run("Test", "./gradlew build")
    log = f"Restored cache entry with key home to /x in 9ms\n{summary}"
    return one_job("jvm", job(*steps), {"Test": 600}, log_of=lambda n: log)


def buf_plugins():
    """bufbuild/plugins#10. A Makefile builds the images, so only the log shows Docker."""
    log = "#5 [build 2/3] RUN bazel build //...\n#5 DONE 1700.0s"
    return one_job(
        "ci", job(BUILDX, run("Build", "make build")), {"Build": 1860}, log_of=lambda n: log
    )


def upload_assistant(seconds=360, **inputs):
    """L4GSP1KE/Upload-Assistant#173"""
    return one_job(
        "image", job(BUILDX, IMAGE | {"with": inputs or {"push": True}}), {"Image": seconds}
    )


def robotpy(hits=0):
    """robotpy/mostrobotpy#27"""
    steps = {"uses": "mozilla-actions/sccache-action@v0.0.9"}, run("Build", "./rdev.sh ci run")
    log = f"Cache hits      {hits}\nCache misses    {550 - hits}"
    return one_job("build", job(*steps), {"Build": 1500}, log_of=lambda n: log)


def internet_nl():
    """internetstandards/Internet.nl#788. Each branch misses once, and then hits."""
    cache = {"name": "Cache", "uses": "actions/cache@v5", "with": {"path": ".venv", "key": "venv"}}
    return one_job(
        "test",
        job(cache, run("Install", "pip install -r requirements.txt"), run("Test", "pytest")),
        lambda n: (
            {"Cache": 6, "Install": 5, "Test": 200}
            if n % 2
            else {"Cache": 1, "Install": 150, "Test": 200}
        ),
        on={"pull_request": {}},
        facts_of=lambda n: {"event": "pull_request", "branch": f"change-{n // 2}"},
        log_of=lambda n: (
            "Cache restored from key: venv" if n % 2 else "Cache not found for input keys: venv"
        ),
    )


def nteract(log=None):
    """nteract/nteract#145"""
    key = "pnpm-${{ hashFiles('pnpm-lock.yaml') }}"
    steps = (
        {"uses": "pnpm/action-setup@v4"},
        {"uses": "actions/setup-node@v5", "with": {"node-version": 22}},
        {"uses": "actions/cache@v5", "with": {"path": "~/.pnpm-store", "key": key}},
        run("Install", "pnpm install"),
        run("Test", "pnpm test"),
    )
    log = log or (
        "Cache not found for input keys: pnpm-1\n[warning]Path Validation Error: Path(s) specified "
        "in the action for caching do(es) not exist, hence no cache is being saved."
    )
    return one_job("build", job(*steps), {"Install": 40, "Test": 200}, log_of=lambda n: log)


def _rust(is_miss, warm, cold, restore=15, **more):
    def times(n):
        return (
            {"Cache": 1, "Test": cold - 1}
            if is_miss(n)
            else {"Cache": restore, "Test": warm - restore}
        )

    return one_job("test", job(RUST_CACHE, run("Test", "cargo test")), times, **more)


def basecamp():
    """basecamp/basecamp-sdk#870"""

    def log(n):
        return "No cache found." if n % 4 < 2 else 'Restored from cache key "a" full match: true.'

    return _rust(lambda n: n % 4 < 2, 210, 341, log_of=log)


def ravel(is_miss=lambda n: n % 8 in (0, 3, 6)):
    """NOFireAI/ravel#1796. There are step times, and no logs."""
    return _rust(is_miss, 1056, 1644)


def kache(document="README.md"):
    """kunobi-ninja/kache#407"""
    names = "linux", "macos", "windows", "e2e", "nix"
    return Project(
        {name: job(run("Test", f"just test-{name}")) for name in names},
        lambda n: [make_job(name, seconds=500 - 20 * index) for index, name in enumerate(names)],
        files_of=lambda n: [document] if n % 6 == 1 else ["src/main.rs", "README.md"],
    )


def orca(other="site/index.html"):
    """stablyai/orca#15474"""
    shards = list(range(13))
    return Project(
        {"test": matrix_job(run("Test", "pnpm test"), shard=shards)},
        lambda n: [make_job(f"test ({shard})", seconds=200) for shard in shards],
        on=BOTH | {"pull_request": {"paths": ["src/**", "**/*.json"]}},
        files_of=lambda n: [other] if n % 4 == 0 else ["src/main/app.ts"],
    )


def _python_matrix(versions, failing=lambda n: (), macos_wait=0):
    systems = ["ubuntu-latest", "macos-latest"]

    def jobs(n):
        for system, version in product(systems, versions):
            result = "failure" if (system, version) in failing(n) else "success"
            wait = macos_wait if "macos" in system else 0
            yield make_job(
                f"test ({system}, {version})", wait, 300, result, wait=wait, labels=(system,)
            )

    definition = matrix_job(run("Test", "pytest"), os=systems, **{"python-version": versions})
    return Project({"test": definition}, jobs)


def crate(failing=lambda n: ()):
    """crate/crate-python#496"""
    return _python_matrix(["3.7", "3.8", "3.9", "3.10", "3.11"], failing)


def cycletls():
    """Danny-Dasilva/cycletls_python#53"""
    return _python_matrix(["3.10", "3.11", "3.12", "3.13"], macos_wait=2100)


def wgpu(arm_seconds=2700):
    """gfx-rs/wgpu-native#616"""
    times = {"x86_64": 270, "aarch64": arm_seconds}
    return Project(
        {"build": matrix_job(QEMU, run("Package", "./package.sh"), arch=list(times))},
        lambda n: [make_job(f"build ({arch})", seconds=seconds) for arch, seconds in times.items()],
    )


def podly():
    """podly-pure-podcasts/podly_pure_podcasts#197"""
    image = IMAGE | {"with": {"platforms": "linux/amd64,linux/arm64"}}
    log = "#7 [linux/amd64 2/2] RUN a\n#8 [linux/arm64 2/2] RUN a\n#7 DONE 110.0s\n#8 DONE 625.0s"
    return one_job("image", job(QEMU, BUILDX, image), {"Image": 671}, log_of=lambda n: log)


def uv(trial_seconds=None):
    """astral-sh/uv#9154. The other vendor's runners had not been tried."""

    def jobs(n):
        if trial_seconds and n in (13, 15, 17):
            return [make_job("test", seconds=trial_seconds, labels=("depot-ubuntu-22.04-16",))]
        return [make_job("test", seconds=252, labels=("ubuntu-latest-xlarge",))]

    steps = RUST_CACHE, run("Test", "cargo nextest run")
    return Project({"test": job(*steps, **{"runs-on": "ubuntu-latest-xlarge"})}, jobs)


def nextest():
    """nextest-rs/nextest#2997"""
    times = {"ubuntu-latest": 480, "windows-latest": 1080}
    return Project(
        {"test": matrix_job(RUST_CACHE, run("Test", "cargo nextest run"), os=list(times))},
        lambda n: [
            make_job(f"test ({os})", steps={"Test": s}, labels=(os,)) for os, s in times.items()
        ],
    )


def djinn(**lint_keys):
    """djinnos/djinn#1906"""
    return Project(
        {"lint": job(run("Lint", "just lint"), **lint_keys), "test": job(run("Test", "just test"))},
        lambda n: [
            make_job("lint", 0, 14, "failure" if n % 6 == 1 else "success"),
            make_job("test", 0, 434),
        ],
    )


def comprehensive_rust(indexed_at="09:02:00"):
    """google/comprehensive-rust#2916"""
    log = f"Processing triggers for man-db (2.12.0) ...\n2026-09-21T{indexed_at}Z Done"
    steps = (
        run("Packages", "sudo apt update\nsudo apt install gettext"),
        run("Book", "mdbook build"),
    )
    return one_job("build", job(*steps), {"Packages": 161, "Book": 120}, log_of=lambda n: log)


def datui(seconds=80):
    """derekwisong/datui#57"""
    clean = run("Free disk space", "sudo rm -rf /usr/share/dotnet /opt/ghc")
    steps = clean, RUST_CACHE, run("Test", "cargo test")
    return one_job("test", job(*steps), {"Free disk space": seconds, "Test": 400})


def dxos(script="pnpm nx affected -t test"):
    """dxos/dxos#12757"""
    checkout = CHECKOUT | {"name": "Checkout", "with": {"fetch-depth": 0}}
    definition = job() | {"steps": [checkout, run("Test", script)]}
    return one_job("check", definition, {"Checkout": 25, "Test": 400})


def datadog():
    """DataDog/terraform-provider-datadog#3709"""
    return one_job("test", job(run("Test", "make testall")), {"Set up job": 190, "Test": 3150})


def icp_js():
    """dfinity/icp-js-core#1042"""
    return one_job(
        "test",
        job(run("Test", "npm test")),
        {"Test": 420},
        on={"pull_request": {}},
        facts_of=lambda n: {
            "event": "pull_request",
            "branch": f"change-{n // 3}",
            "at": n // 2 * 20_000 + n % 2 * 120,
        },
    )
