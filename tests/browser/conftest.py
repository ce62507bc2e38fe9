import shutil

import pytest
from playwright.sync_api import sync_playwright

import harness
from browsing import sign_in


@pytest.fixture(scope="module")
def chromium():
    """Chromium's headless shell, or else the whole browser, which builds a window for each profile."""
    program = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    if not program:
        harness.unavailable("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--no-proxy-server"])


@pytest.fixture
def visit(chromium):
    """Yield a function that opens a page in a new browser profile, and signs in by keyboard.

    The test fails if a page's script raises an error or breaks the content security policy.
    """
    profiles, errors = [], []

    def note_policy_violation(message):
        if "Content Security Policy" in message.text:
            errors.append(message.text)

    def open_page(api, path, credential=None, **options):
        profile = chromium.new_context(**options)
        profiles.append(profile)
        page = profile.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", note_policy_violation)
        page.goto(api.url + path)
        if credential:
            sign_in(page, credential)
        return page

    yield open_page
    for profile in profiles:
        profile.close()
    assert errors == []
