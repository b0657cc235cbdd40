"""The mathematics again, one cell at a time, in plain Python and SciPy. It reads only bayesnb's declarations."""

import math
from collections import Counter
from dataclasses import astuple

import numpy as np
import pandas as pd
from scipy import special, stats

import bayesnb as bnb


class Discrete:
    def __init__(self, levels, alpha):
        self.levels, self.alpha = list(levels), alpha

    def posterior(self, label, seen):
        return np.array([self.alpha + seen.count(level) for level in self.levels])

    def log_predictive(self, label, seen, value, plugin):
        if value not in self.levels:
            return 0.0
        alpha = self.posterior(label, seen)
        return math.log(alpha[self.levels.index(value)] / alpha.sum())

    def marginals(self, label, seen):
        alpha = self.posterior(label, seen)
        return {"probability": stats.beta(alpha, alpha.sum() - alpha)}


class Bag(Discrete):
    def posterior(self, label, seen):
        return np.array([self.alpha + sum(bag.get(level, 0) for bag in seen) for level in self.levels])

    def log_predictive(self, label, seen, value, plugin):
        alpha, counts = self.posterior(label, seen), np.array([value.get(level, 0) for level in self.levels])
        if not counts.any():
            return 0.0
        coefficient = special.gammaln(counts.sum() + 1) - special.gammaln(counts + 1).sum()
        if plugin:
            return stats.multinomial.logpmf(counts, counts.sum(), alpha / alpha.sum()) - coefficient
        return stats.dirichlet_multinomial.logpmf(counts, alpha, counts.sum()) - coefficient


class Presences(Discrete):
    def posterior(self, label, seen):
        hits = np.array([sum(level in bag for bag in seen) for level in self.levels])
        return self.alpha + hits, self.alpha + len(seen) - hits

    def log_predictive(self, label, seen, value, plugin):
        return stats.betabinom.logpmf([level in value for level in self.levels], 1, *self.posterior(label, seen)).sum()

    def marginals(self, label, seen):
        return {"probability": stats.beta(*self.posterior(label, seen))}


def auto_priors(by_class):
    everything = np.concatenate(list(by_class.values()))
    freedom = {label: max(len(own) - 1, 0) for label, own in by_class.items()}
    squares = {label: np.var(own) * len(own) if len(set(own)) > 1 else 0 for label, own in by_class.items()}
    total = everything.var()
    pooled = sum(squares.values()) / sum(freedom.values()) if any(squares.values()) else total
    priors = {}
    for label, d in freedom.items():
        own, w = squares[label] / d if squares[label] else pooled, d / (d + 10)
        scale = own**w * pooled ** (1 - w)
        priors[label] = (everything.mean(), 0.01 * min(1, scale / total), 1, scale)
    return priors


class Normal:
    def __init__(self, prior, by_class):
        named = {"reference": (0, 0, -0.5, 0), "mle": (0, 0, 0, 0)}
        if prior in (None, "auto"):
            self.priors = auto_priors(by_class)
        else:
            self.priors = dict.fromkeys(by_class, named.get(prior) or astuple(prior))

    def posterior(self, label, seen):
        (m, k, a, b), n = self.priors[label], len(seen)
        if not n:
            return m, k, a, b
        mean, squares = np.mean(seen), np.var(seen) * n
        return (k * m + n * mean) / (k + n), k + n, a + n / 2, b + squares / 2 + k * n * (mean - m) ** 2 / (2 * (k + n))

    def log_predictive(self, label, seen, value, plugin):
        m, k, a, b = self.posterior(label, seen)
        if plugin:
            return stats.norm.logpdf(value, m, math.sqrt(b / a))
        return stats.t.logpdf(value, 2 * a, m, math.sqrt(b * (k + 1) / (a * k)))

    def marginals(self, label, seen):
        m, k, a, b = self.posterior(label, seen)
        return {"mean": stats.t(2 * a, m, math.sqrt(b / (a * k))), "variance": stats.invgamma(a, scale=b)}


class Correlated:
    """Rows are arrays with NaN in their gaps. Each class's rows go with the rows of all, for a shared covariance."""

    def __init__(self, column, by_class):
        self.shared, by_class = column.shared, {label: complete(rows) for label, rows in by_class.items()}
        if column.prior is not None:
            self.priors = dict.fromkeys(by_class, tuple(map(np.array, astuple(column.prior))))
            return
        everything = np.concatenate([rows for rows in by_class.values() if rows])
        columns = [
            {label: [row[j] for row in rows] for label, rows in by_class.items()} for j in range(len(everything.T))
        ]
        # An empty class gets the pooled variance.
        each = [auto_priors(column | {None: []}) for column in columns]
        self.priors = {}
        for label in by_class:
            mean, strength, _, scale = np.transpose([priors[None if self.shared else label] for priors in each])
            self.priors[label] = mean, stats.gmean(strength), len(mean) + 1, np.diag(2 * scale)

    def posterior(self, label, seen):
        """One row at a time."""
        means, strengths = ({name: prior[field] for name, prior in self.priors.items()} for field in (0, 1))
        degrees, scale = self.priors[label][2:]
        for name in seen if self.shared else [label]:
            for row in complete(seen[name]):
                gap, k = row - means[name], strengths[name]
                means[name], strengths[name] = means[name] + gap / (k + 1), k + 1
                degrees, scale = degrees + 1, scale + np.outer(gap, gap) * k / (k + 1)
        return means[label], strengths[label], degrees - len(scale) + 1, scale

    def log_predictive(self, label, seen, value, plugin):
        (m, k, freedom, scale), known = self.posterior(label, seen), ~np.isnan(value)
        block = scale[np.ix_(known, known)] / freedom
        if plugin:
            return stats.multivariate_normal.logpdf(value[known], m[known], block)
        return stats.multivariate_t.logpdf(value[known], m[known], block * (k + 1) / k, freedom)


def complete(rows):
    return [row for row in rows if not np.isnan(row).any()]


class Events:
    def __init__(self, shape, rate, by_class):
        self.shape, self.rate = shape, rate or shape / np.concatenate(list(by_class.values())).mean()

    def log_predictive(self, label, seen, value, plugin):
        shape, rate = self.shape + sum(seen), self.rate + len(seen)
        if plugin:
            return stats.poisson.logpmf(value, shape / rate)
        return stats.nbinom.logpmf(value, shape, rate / (rate + 1))

    def marginals(self, label, seen):
        return {"rate": stats.gamma(self.shape + sum(seen), scale=1 / (self.rate + len(seen)))}


def read(table, key, column):
    """A column as plain values, with None for a gap."""
    if isinstance(column, bnb.Multinomial):
        return table[list(key)].fillna(0).to_dict("records")
    if isinstance(column, bnb.MultivariateGaussian):
        return [None if np.isnan(row).all() else row for row in table[list(key)].to_numpy(float)]
    convert = {
        bnb.Binned: lambda cell: sum(cell >= cut for cut in column.cuts),
        bnb.Bernoulli: lambda cell: cell > column.threshold,
        bnb.Text: lambda cell: Counter(cell.split()),
    }.get(type(column), lambda cell: cell)
    return [None if pd.isna(cell) else convert(cell) for cell in table[key]]


def factor(key, column, by_class, concentration):
    alpha = getattr(column, "concentration", None) or concentration
    seen = [value for own in by_class.values() for value in own]
    match column:
        case bnb.Gaussian():
            return Normal(column.prior, by_class)
        case bnb.MultivariateGaussian():
            return Correlated(column, by_class)
        case bnb.Poisson():
            return Events(column.shape, column.rate, by_class)
        case bnb.Binned():
            return Discrete(range(len(column.cuts) + 1), alpha)
        case bnb.Bernoulli():
            return Discrete([False, True], alpha)
        case bnb.Multinomial():
            return Bag(key, alpha)
        case bnb.Text():
            return (Bag if column.event == "multinomial" else Presences)(sorted(set().union(*seen)), alpha)
    return Discrete(sorted(set(seen)), alpha)


class Oracle:
    def __init__(self, table, labels, columns, concentration=1.0, dependence=None):
        self.labels, self.classes, self.columns = list(labels), sorted(set(labels)), columns
        self.prior, self.cells = Discrete(self.classes, concentration), self.read(table)
        self.factors = {
            key: factor(key, column, {label: self.seen(key, label) for label in self.classes}, concentration)
            for key, column in columns.items()
        }
        if dependence == "aode":
            roots = [key for key, own in self.factors.items() if type(own) is Discrete]
        else:
            roots = [dependence.name] if isinstance(dependence, bnb.SuperParent) else []
        self.members = [{key: root for key in columns if key != root} for root in roots] or [dependence or {}]

    def read(self, table):
        columns = {key: read(table, key, column) for key, column in self.columns.items()}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def seen(self, key, label, parent=None, level=None, rows=None):
        pairs = zip(self.cells[:rows], self.labels, strict=False)
        own = [row for row, its in pairs if its == label and (level is None or row[parent] == level)]
        return [row[key] for row in own if row[key] is not None]

    def term(self, row, key, label, parent=None, plugin=False, rows=None):
        if row[key] is None:
            return 0.0
        if isinstance(self.factors[key], Correlated):
            seen = {name: self.seen(key, name, rows=rows) for name in self.classes}
            skipped = rows is not None and not complete([row[key]])
            return 0.0 if skipped else self.factors[key].log_predictive(label, seen, row[key], plugin)
        level = row[parent] if parent and row[parent] in self.factors[parent].levels else None
        return self.factors[key].log_predictive(label, self.seen(key, label, parent, level, rows), row[key], plugin)

    def log_joint(self, query, plugin=False):
        def one(row, label):
            voting = [own for own in self.members if all(row[key] is not None for key in own.values())] or self.members
            members = [sum(self.term(row, key, label, own.get(key), plugin) for key in row) for own in voting]
            prior = self.prior.log_predictive(None, self.labels, label, plugin)
            return prior + special.logsumexp(members) - math.log(len(members))

        return np.array([[one(row, label) for label in self.classes] for row in self.read(query)])

    def log_evidence(self):
        """By the chain rule: each row's predictive, given the rows before it."""

        def member(parents):
            return sum(
                self.term(row, key, label, parents.get(key), rows=before)
                for before, (row, label) in enumerate(zip(self.cells, self.labels, strict=True))
                for key in row
                if key not in parents or row[parents[key]] is not None
            )

        labels = sum(self.prior.log_predictive(None, self.labels[:i], own, False) for i, own in enumerate(self.labels))
        return labels + special.logsumexp([member(own) for own in self.members]) - math.log(len(self.members))
