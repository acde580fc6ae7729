import pytest

from tests.listening.studies import Server


@pytest.fixture
def serve():
    """Start a server for a study's folder; it is killed after the test."""
    pytest.importorskip("uvicorn")
    servers = []

    def start(folder, *flags):
        servers.append(Server(folder, *flags))
        return servers[-1]

    yield start
    for server in servers:
        server.kill()


@pytest.fixture
def profile(browser):
    """Open a page in a browser profile of its own. Any script error fails the test."""
    contexts, errors = [], []

    def open_page(**options):
        contexts.append(browser.new_context(**options))
        contexts[-1].on("weberror", lambda error: errors.append(str(error.error)))
        contexts[-1].set_default_timeout(60_000)
        page = contexts[-1].new_page()
        page.on("dialog", lambda dialog: dialog.accept())
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not errors
