import shutil

import pytest
from playwright.sync_api import sync_playwright

from benchmarks.rig.cara import environment
from tests.conftest import missing


@pytest.fixture
def env(tmp_path):
    return environment(tmp_path / "home")


@pytest.fixture
def stored_env(tmp_path, empty_storage):
    """The database is empty, so that the first command has to migrate it."""
    return environment(tmp_path / "home", **empty_storage)


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        missing("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    """Fails the test on a script error, a dialog or a breach of the content security policy."""
    page, trouble = browser.new_page(), []
    page.on("pageerror", trouble.append)
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda message: "Content Security Policy" in message.text and trouble.append(message.text))
    yield page
    page.close()
    assert trouble == []
