"""ChartGenEval's audit tables, for any metric.

A row has ``sid``, ``course``, ``probe`` (``official`` for dose 0, which all probes share),
``dose_index``, and its measures under further keys. Values that are not finite are skipped.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from music_eval.audit.variants import CLEAN
from music_eval.core.arrays import FloatArray
from music_eval.stats.ranks import average_ranks, spearman

Rows = Sequence[Mapping[str, object]]
Table = list[dict[str, object]]

_KEYS = ("sid", "course", "probe", "dose_index", "length")
_DUPLICATE_CORRELATION = 0.999


class _Columns:
    def __init__(self, rows: Rows, metrics: Iterable[str] | None) -> None:
        numeric = (
            k
            for row in rows
            for k, v in row.items()
            if k not in _KEYS and isinstance(v, int | float)
        )
        self.metrics = list(dict.fromkeys(numeric if metrics is None else metrics))
        table = np.array(
            [[row.get(name) for name in self.metrics] for row in rows], np.float64
        ).reshape(len(rows), -1)
        self.values = dict(
            zip(self.metrics, np.where(np.isfinite(table), table, np.nan).T, strict=True)
        )
        self.probe = np.array([row["probe"] for row in rows])
        self.dose = np.array([0 if row["probe"] == CLEAN else row["dose_index"] for row in rows])
        self.probes = [name for name in dict.fromkeys(self.probe.tolist()) if name != CLEAN]

    def doses(self, probe: str, metric: str) -> tuple[FloatArray, FloatArray]:
        used = np.isin(self.probe, (probe, CLEAN)) & ~np.isnan(self.values[metric])
        return self.dose[used], self.values[metric][used]

    def dose_means(self, probe: str, metric: str) -> list[float | None]:
        doses, values = self.doses(probe, metric)
        return [float(values[doses == dose].mean()) if dose in doses else None for dose in range(4)]


def _rho(first: FloatArray, second: FloatArray) -> float | None:
    return spearman(first, second) if len(first) >= 3 else None


def dose_response(rows: Rows, metrics: Iterable[str] | None = None) -> Table:
    """Return, per probe and metric, the rank correlation with dose over all rows pooled.

    Parameters
    ----------
    rows : dicts with ``sid`` (the case), ``probe`` (``official`` for the clean case),
        ``dose_index`` (1 to 3) and a key for each measure
    metrics : the keys to use; by default every one that holds numbers

    Returns
    -------
    A dict per probe and metric, with ``spearman_dose_score``, the mean at each dose, and
    ``monotone_nonincreasing``.

    Raises
    ------
    KeyError : if a row lacks ``probe``, or a damaged one ``dose_index``
    """
    columns, table = _Columns(rows, metrics), []
    for probe, metric in (
        (probe, metric) for probe in columns.probes for metric in columns.metrics
    ):
        means = columns.dose_means(probe, metric)
        if known := [mean for mean in means[1:] if mean is not None]:
            table.append(
                {
                    "probe": probe,
                    "metric": metric,
                    "spearman_dose_score": _rho(*columns.doses(probe, metric)),
                    **{f"mean_dose{dose}": mean for dose, mean in enumerate(means)},
                    "monotone_nonincreasing": bool(
                        (np.diff(known if means[0] is None else [means[0], *known]) <= 1e-9).all()
                    ),
                }
            )
    return table


def coupling_matrix(rows: Rows, metrics: Iterable[str] | None = None) -> Table:
    """Return each probe's paired effect at the top dose, raw and in the clean rows' deviations.

    Parameters
    ----------
    rows : dicts with ``sid`` (the case), ``probe`` (``official`` for the clean case),
        ``dose_index`` (1 to 3) and a key for each measure
    metrics : the keys to use; by default every one that holds numbers

    Returns
    -------
    A dict per probe and metric, with ``raw_delta_maxdose``, ``std_delta_maxdose`` and
    ``abs_std_delta``. The last two are None where the clean rows do not vary.

    Raises
    ------
    KeyError : if a row lacks ``sid`` or ``probe``, or a damaged one ``dose_index``
    """
    columns, table = _Columns(rows, metrics), []
    clean = {
        (row["sid"], row.get("course")): at for at, row in enumerate(rows) if row["probe"] == CLEAN
    }
    for probe in columns.probes:
        tops = np.flatnonzero((columns.probe == probe) & (columns.dose == 3)).tolist()
        pairs = [
            (at, clean[key])
            for at in tops
            if (key := (rows[at]["sid"], rows[at].get("course"))) in clean
        ]
        after, before = np.array(pairs, np.intp).reshape(-1, 2).T
        for metric, values in columns.values.items():
            deltas, baseline = (
                own[~np.isnan(own)]
                for own in (values[after] - values[before], values[list(clean.values())])
            )
            if len(deltas):
                delta, spread = (
                    float(deltas.mean()),
                    float(baseline.std(ddof=1)) if len(baseline) > 1 else 0.0,
                )
                scaled = delta / spread if spread > 1e-9 else None
                figures = {
                    "raw_delta_maxdose": delta,
                    "std_delta_maxdose": scaled,
                    "abs_std_delta": scaled and abs(scaled),
                }
                table.append({"probe": probe, "metric": metric, **figures})
    return table


def length_orthogonality(rows: Rows, metrics: Iterable[str] | None = None) -> Table:
    """Return each metric's rank correlation with ``length`` (or ``n_notes``) on the clean rows.

    Parameters
    ----------
    rows : dicts with ``sid`` (the case), ``probe`` (``official`` for the clean case),
        ``dose_index`` (1 to 3) and a key for each measure
    metrics : the keys to use; by default every one that holds numbers

    Returns
    -------
    A dict per metric, with ``spearman_len_metric`` (None under three rows) and ``n``.

    Raises
    ------
    KeyError : if a row lacks ``probe``
    """
    clean = [row for row in rows if row["probe"] == CLEAN]
    lengths = np.array([row.get("length", row.get("n_notes")) for row in clean], np.float64)
    return [
        {
            "metric": metric,
            "spearman_len_metric": _rho(lengths[known], values[known]),
            "n": int(known.sum()),
        }
        for metric, values in _Columns(clean, metrics).values.items()
        if (known := ~np.isnan(values + lengths)).any()
    ]


def baseline_reversal(rows: Rows, pairs: Iterable[tuple[str, str]]) -> Table:
    """Return the mean at each dose for named (probe, metric) pairs.

    Parameters
    ----------
    rows : dicts with ``sid`` (the case), ``probe`` (``official`` for the clean case),
        ``dose_index`` (1 to 3) and a key for each measure
    pairs : (probe, metric) for each line of the table

    Returns
    -------
    A dict per pair, with ``dose0`` (clean) to ``dose3``; None for a dose without a value.

    Raises
    ------
    KeyError : if a row lacks ``probe``, or a damaged one ``dose_index``
    """
    named = list(pairs)
    columns = _Columns(rows, (metric for _, metric in named))
    return [
        {
            "probe": probe,
            "metric": metric,
            **{f"dose{dose}": mean for dose, mean in enumerate(columns.dose_means(probe, metric))},
        }
        for probe, metric in named
    ]


def separation_auc(first: ArrayLike, second: ArrayLike) -> float | None:
    """Return the chance that a value of the first group exceeds one of the second; ties count ½.

    Parameters
    ----------
    first, second : the two groups' values; those that are not finite are skipped

    Returns
    -------
    The area under the ROC curve, from 0 to 1; None if a group is empty.

    Raises
    ------
    ValueError : if a value is not a number
    """
    one, other = (
        values[np.isfinite(values)]
        for values in (np.asarray(own, np.float64) for own in (first, second))
    )
    if not (len(one) and len(other)):
        return None
    ranks = average_ranks(np.concatenate([one, other]))[: len(one)]
    return float(ranks.sum() - len(one) * (len(one) + 1) / 2) / (len(one) * len(other))


def separation_table(rows: Rows, metrics: Iterable[str] | None = None) -> Table:
    """Return how well each metric tells clean rows from those at a probe's top dose, unpaired."""
    columns = _Columns(rows, metrics)
    return [
        {"probe": probe, "metric": metric, "separation_auc": auc}
        for probe in columns.probes
        for metric, values in columns.values.items()
        if (
            auc := separation_auc(
                values[columns.dose == 0], values[(columns.probe == probe) & (columns.dose == 3)]
            )
        )
        is not None
    ]


def duplicate_measures(rows: Rows, metrics: Iterable[str] | None = None) -> list[list[str]]:
    """Return groups of measures that rank all rows alike, or in reverse."""
    groups: list[tuple[Any, FloatArray, list[str]]] = []
    for metric, values in _Columns(rows, metrics).values.items():
        known = ~np.isnan(values)
        if (
            len(np.unique(values[known].round(9))) < 5
        ):  # too few levels to tell a duplicate from chance
            continue
        ranks = average_ranks(values[known].round(9)) - (known.sum() + 1) / 2
        ranks /= np.linalg.norm(ranks)
        alike = (
            names
            for own, theirs, names in groups
            if np.array_equal(own, known) and abs(theirs @ ranks) >= _DUPLICATE_CORRELATION
        )
        if (names := next(alike, None)) is None:
            groups.append((known, ranks, [metric]))
        else:
            names.append(metric)
    return [names for _, _, names in groups if len(names) > 1]
