from playwright.sync_api import expect

from tests.browser.conftest import send, sign_in
from tests.support.model import assign, call, checked, finish, write


def test_one_agent_forms_a_team_then_runs_it_and_brings_the_result_back(page, server, model):
    api = server.start().api
    sign_in(page, server.url)
    page.get_by_role("link", name="Agents").click()
    page.get_by_role("link", name="New agent").click()
    page.get_by_label("Name").fill("小瑶")
    expect(page.get_by_label("May form teams")).not_to_be_checked()
    page.get_by_label("May form teams").check()
    page.get_by_role("button", name="Save").click()
    page.locator("li", has_text="小瑶").get_by_role("button", name="Chat").click()

    look = call("workspace_list_agents")
    model.will("小瑶", look, call("workspace_create_team", name="调研群", memberIds=["Researcher"]), "调研群已建好。")
    send(page, "建一个调研群，优先复用已有成员，先不执行任务。")
    expect(page.locator("#conversation")).to_contain_text("调研群已建好。")
    expect(page.locator(".sidebar")).to_contain_text("调研群")
    assert (len(api.all("agents")), api.all("goals")) == (4, [])

    form = [
        call("workspace_create_agent", name="分析师", instructions="分析数据"),
        call("workspace_create_team", name="项目组", memberIds=["Researcher", "分析师"]),
        call("workspace_start_team_task", teamId="项目组", title="项目调研", content="完成项目调研"),
    ]
    model.will("小瑶", look, form, "已启动，尚未完成。请到“项目组”查看。")
    model.will("小瑶", assign("分析师", "写报告", checked("报告.md")), "已分派", finish())
    model.will("分析师", write("报告.md", "结论：项目可行。"), model.hold())
    send(
        page,
        "帮我完成项目调研，需要哪些成员就先查看已有 Agent，缺少时再创建。"
        "组建团队、启动任务，并告诉我到哪个团队查看结果。",
    )
    expect(page.locator("#conversation")).to_contain_text("请到“项目组”查看")
    expect(page.locator(".kind-notice").get_by_role("link", name="Open task")).to_be_visible()
    expect(page.locator(".kind-result")).to_have_count(0)
    model.release.set()

    card = page.locator(".kind-result")
    expect(card).to_contain_text("Completed. The requirement is met: confirmed by the reviewer.")
    expect(card).to_contain_text("报告.md")
    expect(page.locator("#panel .chip")).to_have_text("Completed")
    card.get_by_role("link", name="Open task").click()
    expect(page.locator("#topic h1")).to_have_text("项目调研")
    expect(page.locator("#goal-status")).to_have_text("Completed")
