"""A guard's question in DSH's real web UI."""

from contextlib import suppress

from playwright.sync_api import TimeoutError, expect

from tests.support.dsh import WEB_ROWS
from tests.support.hub import wait_for

RULE = "不要修改 `prod.yaml`：<b>线上</b>配置归周岚管。"


def test_dsh_asks_in_the_persons_language_and_obeys_the_answer(owner, make_dsh, browser):
    owner.do("actions.remember(text, by=me, paths=['prod.yaml'], guard=True).outcome", text=RULE)
    dsh = make_dsh(owner.hub, rows=WEB_ROWS)
    write = ("write", {"file_path": "prod.yaml", "content": "new"})
    # The request for the session's title has no tools.
    dsh.model.script[:] = [lambda asked: write if asked.tools and "Created" not in asked.new else "Done."] * 4
    with dsh.web() as url, browser.new_page(locale="zh-CN") as page:
        page.set_default_timeout(60_000)
        page.goto(url)
        page.get_by_role("button", name="继续").click()
        page.get_by_role("button", name="添加工作区").click()
        page.get_by_role("button", name="编辑路径").click()
        (path := page.get_by_role("dialog").get_by_role("textbox")).fill(str(dsh.cwd))
        path.press("Enter")
        expect(page.get_by_role("dialog").get_by_role("button", name=dsh.cwd.name).first).to_be_visible()
        page.get_by_role("button", name="打开", exact=True).click()
        expect(page.get_by_role("button", name="添加文件或调用指令")).to_be_enabled()

        def send():
            """DSH replaces the message box once the workspace has loaded, and what was typed is lost."""
            with suppress(TimeoutError):
                page.get_by_role("textbox").last.fill("改一下端口", timeout=3000)
                page.wait_for_timeout(1000)
                page.get_by_role("button", name="发送消息").click(timeout=3000)
                return True

        wait_for(send)

        expect(page.get_by_text(f"MemoryHub 守卫 #1：{RULE}")).to_be_visible()
        page.get_by_role("button", name="拒绝").click()
        wait_for(
            lambda: page.wait_for_timeout(50) or any("did not run" in each for each in dsh.model.requests)
        )
        assert not (dsh.cwd / "prod.yaml").exists()
        page.get_by_role("button", name="允许一次").click()
        wait_for(lambda: page.wait_for_timeout(50) or (dsh.cwd / "prod.yaml").exists())
