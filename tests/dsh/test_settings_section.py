"""The "Memory" section of DSH's settings.

The web UI in DSH's Python wheel does not boot. So DSH's real server delivers the script, and Chromium
renders it with stand-ins for React and for the settings page.
"""

import re

import pytest

from tests.support.hub import wait_for

RENDER = """script => {
  const createElement = (tag, properties, ...children) => {
    const element = Object.assign(document.createElement(tag), properties)
    element.append(...children)
    return element
  }
  const register = ({name, label}, Page) =>
    document.body.append(createElement('h1', {id: name}, label()), Page())
  const slots = {inject: (_, use) => use(), register}
  const load = ({id, factory}) => id === 'memoryhub-bridge' && factory(() => ({createElement})).apply({slots})
  window.__ModuleLoader__ = {load}
  eval(script)
}"""


@pytest.fixture
def served_script(owner, make_dsh, browser):
    with make_dsh(owner.hub).web() as url, browser.new_page() as page:
        scripts = []
        page.on("response", lambda response: "memoryhub-bridge" in response.url and scripts.append(response))
        page.goto(url)
        wait_for(lambda: page.wait_for_timeout(50) or scripts)
        return scripts[0].text()


def test_dsh_serves_a_settings_section_that_links_to_the_hub(owner, served_script, new_page):
    assert not re.search(r"mh_[\w-]{43}", served_script)
    for locale, label, link in (("en-US", "Memory", "Open MemoryHub"), ("zh-CN", "记忆", "打开 MemoryHub")):
        page = new_page(locale=locale)
        page.evaluate(RENDER, served_script)
        assert page.locator("[id='settings.section']").inner_text() == label
        assert page.get_by_role("link", name=link).get_attribute("href") == owner.hub.url
