"""Settings for the whole suite: seeded properties, no windows, and skips that fail in CI."""

import os
import shutil
import socket
import sys
from importlib.util import find_spec

import pytest
from hypothesis import HealthCheck, settings

os.environ["MPLBACKEND"] = "Agg"

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

#: Not installed by default. A test that imports a missing one is skipped.
OPTIONAL = {
    "IPython": "--group jupyter",
    "ipywidgets": "--group jupyter",
    "nbclient": "--group jupyter",
    "nbformat": "--group jupyter",
    "sklearn": "--group jupyter",
    "llvmlite": "--extra fast",
    "numba": "--extra fast",
    "playwright": "--group browser",
}
MISSING = {package: option for package, option in OPTIONAL.items() if not find_spec(package)}


@pytest.fixture(autouse=True)
def no_figure_is_left_open():
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


@pytest.fixture
def firefox(tmp_path):
    marionette = pytest.importorskip("marionette_driver.marionette")
    path = shutil.which("firefox-esr") or pytest.skip("needs firefox-esr on PATH")
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    log = str(tmp_path / "firefox.log")
    browser = marionette.Marionette(port=port, bin=path, headless=True, gecko_log=log)
    browser.start_session()
    browser.timeout.implicit = 120  # Seconds to wait for an element.
    yield browser
    browser.cleanup()


def pytest_runtest_setup(item):
    # Some of these compile in another process, whose ImportError would not be seen here.
    if "numba" in MISSING and "/compiler/" in item.nodeid:
        pytest.skip(needs("numba"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(call):
    report = yield
    if report.failed and call.excinfo:
        error = call.excinfo.value  # pytest.warns puts a failure of its own on top of the cause.
        skip_if_missing(report, f"{error} {error.__context__}")
    return failed_if_skipped(report)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    report = yield
    if report.failed:
        skip_if_missing(report, report.longreprtext.splitlines()[-1])
    return failed_if_skipped(report)


def needs(package):
    return f"needs {package}: uv run {MISSING[package]} pytest"


def skip_if_missing(report, error):
    for package in MISSING:
        if f"No module named '{package}'" in error or f"needs {package};" in error:
            report.outcome, report.longrepr = "skipped", (report.fspath, 0, needs(package))


def failed_if_skipped(report):
    """CI installs every browser and peer, so a skip there means that a check did not run."""
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"skipped in CI: {report.longrepr}"
    return report
