"""The page of a policy: reward against episode, and what to do in each state."""

import numpy as np

from thalweg.phrases import number
from thalweg.report import theme
from thalweg.report.page import Page, render
from thalweg.report.traces import curve, dots
from thalweg.rows import Array
from thalweg.workflow.reinforcement.gridworld import Gridworld
from thalweg.workflow.reinforcement.policy import Policy

MOST_DOTS = 5000
MOST_STATES = 500


def policy_page(policy: Policy, grid: Gridworld | None) -> Page:
    rewards = policy.learner.episode_rewards_
    rows = [[s, a, number(value), number(n)] for s, a, value, n in policy.rows(MOST_STATES)]
    return render(
        "reinforcement.html",
        f"A policy for {policy.source}",
        lines=policy.describe(),
        facts=policy.facts(),
        rewards=_rewards(rewards, policy.trial_reward) if len(rewards) else None,
        grid=_grid(grid) if grid else None,
        rows=rows,
    )


def _rewards(rewards: Array, trial: float | None) -> theme.Figure:
    n, window = len(rewards), max(len(rewards) // 50, 1)
    episode, totals = np.arange(1, n + 1), np.append(0, rewards.cumsum())
    first = np.maximum(episode - window, 0)
    mean, shown = (totals[1:] - totals[first]) / (episode - first), slice(0, n, n // MOST_DOTS or 1)
    traces = [dots(episode[shown], rewards[shown], "episode", theme.SKY, size=4, opacity=0.5)]
    if window > 1:
        traces.append(curve(episode[shown], mean[shown], f"last {window:,}", width=3))
    levels = [*np.quantile(rewards, [0.02, 1]), *([] if trial is None else [trial])]
    if trial is not None:
        traces.append(curve([1, n], [trial, trial], "final policy", theme.RED, dash="dash"))
    # The first few episodes can be so bad that they would flatten all the rest.
    low, high = min(levels), max(levels)
    margin = (high - low) / 20 or 1
    yaxis = theme.axis("total reward", range=[low - margin, high + margin])
    return theme.figure(traces, xaxis=theme.axis("episode"), yaxis=yaxis)


def _grid(grid: Gridworld) -> theme.Figure:
    height, width = grid.values.shape
    cells = {
        "type": "heatmap",
        "z": grid.values,
        "text": grid.arrows,
        "customdata": np.arange(grid.values.size).reshape(height, width),
        "texttemplate": "%{text}",
        "textfont": {
            "color": theme.INK,
            "size": int(np.clip(160 / max(height, width / 1.6), 7, 36)),
        },
        "hovertemplate": "state %{customdata}: %{text}, worth %{z:.4g}<extra></extra>",
        "hoverongaps": False,
        "colorscale": theme.SHADES,
        "colorbar": {"title": {"text": "value"}, "thickness": 14},
        "xgap": 1,
        "ygap": 1,
    }
    bare = {"visible": False, "constrain": "domain"}
    return theme.figure(
        [cells],
        xaxis=bare,
        yaxis={**bare, "autorange": "reversed", "scaleanchor": "x"},
        plot_bgcolor=theme.GREY,
    )
