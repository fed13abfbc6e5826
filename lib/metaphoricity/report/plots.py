"""Plots that several notebooks share. Each creates a new current figure, unless it is passed `axes`."""

import math

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, PercentFormatter, StrMethodFormatter

from metaphoricity.report.style import BAND_COLOURS, SERIES_COLOURS, SIDE_COLOURS


def plot_intervals(
    table: pd.DataFrame,
    column: str,
    label: str,
    null: float,
    hue: str | None = None,
    percent: bool = False,
    axes: Axes | None = None,
) -> Axes:
    """Plot `column` with its `_low` and `_high` bounds for each row of `table`, and a vertical line at `null`.

    The index labels the y-axis and `label` the x-axis. `hue` names a column that splits the rows into series.
    """
    row_labels = list(table.index.unique())
    series = list(table.groupby(hue, sort=False)) if hue else [("", table)]
    if axes is None:
        _, axes = plt.subplots(figsize=(7.5, 1 + len(row_labels) * (0.2 + 0.12 * len(series))))
    for series_index, (name, rows) in enumerate(series):
        y_offset = 0.24 * (series_index - (len(series) - 1) / 2)
        y = np.array([row_labels.index(row_label) for row_label in rows.index]) + y_offset
        colour = SERIES_COLOURS[series_index]
        axes.hlines(y, rows[f"{column}_low"], rows[f"{column}_high"], color=colour)
        sns.scatterplot(x=rows[column].to_numpy(), y=y, color=colour, label=name or None, ax=axes, zorder=3)
    _draw_reference_line(axes, null)
    axes.set(xlabel=label, yticks=range(len(row_labels)), yticklabels=row_labels, ylim=(len(row_labels) - 0.5, -0.5))
    if hue:
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=len(series), frameon=False)
    if percent:
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return axes


def _draw_reference_line(axes: Axes, x: float) -> None:
    axes.axvline(x, color="grey", linestyle="--", linewidth=1)


def set_log_scale(axis: Axis) -> None:
    """Make `axis` logarithmic, with tick labels in decimal notation."""
    set_scale = axis.axes.set_xscale if isinstance(axis, XAxis) else axis.axes.set_yscale
    set_scale("log")
    low, high = axis.get_data_interval()
    axis.set_major_locator(LogLocator(subs=(1, 3) if high < 3000 * low else (1,)))
    axis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    axis.set_minor_formatter(NullFormatter())


def plot_discourse_medians(predictions: pd.DataFrame, label: str, column_count: int = 1) -> Figure:
    """Plot a panel for each `predictor`: a histogram of `median` by `original`, with a line at `threshold`."""
    height, aspect = (3, 1.2) if column_count > 1 else (3.5, 1.8)
    grid = sns.displot(
        predictions.dropna(subset="median"),
        x="median",
        hue="original",
        col="predictor",
        col_wrap=column_count,
        palette=SIDE_COLOURS,
        element="step",
        bins=25,
        common_bins=False,
        height=height,
        aspect=aspect,
        facet_kws={"sharex": False, "sharey": False},
    )
    for predictor, threshold in predictions.groupby("predictor")["threshold"].first().items():
        grid.axes_dict[predictor].axvline(threshold, color="black", linestyle="--", linewidth=1)
    grid.set_titles("{col_name}").set_axis_labels(label, "Discourses").legend.set_title("Writer's choice")
    return grid.figure


def plot_score_histograms(predictions: pd.DataFrame) -> Figure:
    """Plot a panel for each `predictor`: a histogram of `score`, coloured by `choice`."""
    by_predictor = predictions.groupby("predictor", sort=False)
    column_count = min(3, by_predictor.ngroups)
    row_count = math.ceil(by_predictor.ngroups / column_count)
    figure = plt.figure(figsize=(max(5, 2.8 * column_count), 2.4 * row_count + 0.3))
    for panel_number, (predictor, rows) in enumerate(by_predictor, 1):
        axes = figure.add_subplot(row_count, column_count, panel_number)
        limit = rows["score"].abs().fillna(0).max() or 1
        for side, colour in SIDE_COLOURS.items():
            scores = rows.loc[rows["choice"] == side, "score"]
            axes.hist(scores, np.linspace(-limit, limit, 21), color=colour, label=f"chooses the {side} verb")
        _draw_reference_line(axes, 0)
        axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
        axes.set(title=predictor, xlabel="Score", ylabel="Items")
    handles, labels = axes.get_legend_handles_labels()
    figure.legend(handles, labels, loc="lower center", bbox_to_anchor=(0.5, 0.98), ncols=2, frameon=False)
    return figure


def plot_verb_intervals(lexicon: pd.DataFrame, max_verbs: int = 40) -> Axes:
    """Plot POM and its interval for the `max_verbs` most frequent verbs that have one, with the band cut-offs."""
    verbs = lexicon.dropna(subset="pom").drop_duplicates("verb").nlargest(max_verbs, "occurrences").sort_values("pom")
    _, axes = plt.subplots(figsize=(7.5, 1.4 + 0.2 * len(verbs)))
    y = np.arange(len(verbs))
    colours = BAND_COLOURS | {"no band": "grey"} if verbs["band"].isna().any() else BAND_COLOURS
    for band, colour in colours.items():
        in_band = (verbs["band"].fillna("no band") == band).to_numpy()
        axes.hlines(y[in_band], verbs["pom_low"][in_band], verbs["pom_high"][in_band], color=colour)
        axes.scatter(verbs["pom"][in_band], y[in_band], color=colour, label=band, zorder=3)
    cutoffs = lexicon[["low_below", "high_above"]].dropna().head(1).to_numpy().ravel()
    for cutoff in cutoffs:
        _draw_reference_line(axes, cutoff)

    percentiles = verbs["pom_percentile"].map(" ({:.0f})".format, na_action="ignore").fillna("").astype("str")
    verb_labels = verbs["verb"] + percentiles.mask(verbs["status"] == "sparse", " (sparse)")
    x_ticks = [0, 0.5, 1, 3, 10, 30]
    axes.set_xscale("symlog", linthresh=1)  # most values are below 3, and a few are near 50
    axes.set_xticks(x_ticks, map(str, x_ticks))
    axes.set(xlabel="POM, on a logarithmic scale above 1", yticks=y, yticklabels=verb_labels, xlim=(0, 55))
    axes.set_ylabel("Verb (percentile at like frequency)")
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, frameon=False)
    return axes


def plot_metaphor_positions(words: pd.DataFrame, min_novelty: float, max_texts: int = 8) -> Figure:
    """Plot metaphor density by word position, in a panel for each of the `max_texts` longest texts.

    `words` is the result of `mp.metaphors`. A tick marks each metaphor whose `novelty` is at least `min_novelty`.
    """
    text_ids = words["text"].value_counts().head(max_texts).index
    figure, panels = plt.subplots(
        max(1, len(text_ids)), figsize=(7.5, 1 + 1.2 * len(text_ids)), sharey=True, squeeze=False
    )
    for text_id, axes in zip(text_ids, panels[:, 0], strict=False):
        text_words = words[words["text"] == text_id].reset_index(drop=True)
        word_count = len(text_words)
        bin_count = np.clip(word_count // 100, 1, 50)
        density = 1000 * text_words["metaphor"].groupby(text_words.index * bin_count // word_count).mean()
        axes.stairs(density, np.linspace(0, word_count, bin_count + 1), fill=True, color="#f8d9b0")
        tick_positions = text_words.index[text_words["novelty"] >= min_novelty] + 0.5
        axes.vlines(
            tick_positions, 0, 0.25, SIDE_COLOURS["metaphorical"], linewidth=0.8, transform=axes.get_xaxis_transform()
        )
        axes.set_title(str(text_id)[:70], loc="left")
        axes.set(xlim=(0, word_count), ylabel="Per 1,000")
    panels[-1, 0].set_xlabel("Words from the start")
    return figure
