from thalweg.cli import run


def test_the_page_shows_rewards_and_arrows(tmp_path, visit):
    assert run(["reinforce", "CliffWalking-v1", "--episodes", "200", "-o", f"{tmp_path}/c"]) == 0
    tab = visit(tmp_path / "c.html")
    assert tab.locator("#rewards .scatterlayer .point").count() > 190
    assert "→" * 11 + "↓↑" in "".join(tab.locator("#grid .heatmap-label").all_text_contents())
