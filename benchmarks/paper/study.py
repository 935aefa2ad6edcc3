"""What the experiments share: the command line, the encoders, the paper's linear probe, and tables over seeds."""

from functools import cache

import numpy as np
import pandas as pd
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from benchmarks.cache import RESULTS, cached, split_parser
from benchmarks.ours import pretrained
from benchmarks.paper.sizes import SMALL_STEPS, paper_settings, small_settings
from benchmarks.protocol import load_task

TS2VEC, DEFAULT = "TS2Vec", "the default"


class Study:
    """A variant is a dict of changes to the size's settings, or TS2VEC, or our DEFAULT as users get it."""

    def __init__(self, description, parts=()):
        parser = split_parser(description)
        parser.add_argument("--paper-size", action="store_true", help="the paper's sizes and recipe; needs a GPU")
        parser.add_argument("--seeds", type=int, default=3)
        parser.add_argument("--sets", nargs="+", help="only these of the experiment's data sets")
        if parts:
            parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
        self.arguments = given = parser.parse_args()
        self.paper_size, self.seeds = given.paper_size, range(given.seeds)
        self.folder = RESULTS / given.split / ("paper size" if given.paper_size else "small size")
        self.task = cache(lambda name: load_task(given.data, name, given.split))

    def chosen(self, sets):
        return [name for name in sets if name in (self.arguments.sets or sets)]

    def encoder(self, name, seed, variant):
        task = self.task(name)
        if variant == DEFAULT:  # the accuracy benchmark's encoder serves as its first seed
            return pretrained(task, random_state=seed)
        settings = paper_settings(name) if self.paper_size else small_settings(task.X.shape[-1])
        settings |= variant | {"random_state": seed}
        if settings.get("backbone") == "spma":
            settings.pop("stride", None)
        return pretrained(task, for_heads=False, **settings)

    def ts2vec(self, name, seed):
        """The package's model, with its batch of 8: as many steps as ours, or its own default at the paper's size."""
        import torch
        from ts2vec import TS2Vec

        task, path = self.task(name), self.folder / "ts2vec" / f"{name} {seed}.pt"
        torch.manual_seed(seed)
        np.random.seed(seed)  # noqa: NPY002 (the package draws from it)
        model = TS2Vec(task.X.shape[1], device="cuda" if torch.cuda.is_available() else "cpu", batch_size=8)
        if not path.exists():
            model.fit(task.X[: task.pool].transpose(0, 2, 1), n_iters=None if self.paper_size else SMALL_STEPS)
            path.parent.mkdir(parents=True, exist_ok=True)
            model.save(path)
        model.load(path)
        return lambda X, window=None: model.encode(X.transpose(0, 2, 1), None, window, batch_size=64)

    def probe(self, name, seed, variant):
        """The accuracy of a linear SVM on the summary, for each budget of labels."""
        task = self.task(name)
        if variant == TS2VEC:
            summary = self.ts2vec(name, seed)(task.X, "full_series")
        else:
            summary = self.encoder(name, seed, variant).encode(task.X).summary
        x = StandardScaler().fit(summary[: task.pool]).transform(summary)

        def accuracy(labelled, scored):
            svm = LinearSVC(random_state=0, dual=False).fit(x[labelled], task.y[labelled])
            return 100 * svm.score(x[scored], task.y[scored])

        return {budget: np.mean([accuracy(*draw) for draw in draws]) for budget, draws in task.cells.items()}

    def over_seeds(self, experiment, name, variant, measure):
        """One row a seed of `measure(name, seed, variant)`. Equal variants share their cached results."""
        label = variant if isinstance(variant, str) else " ".join(f"{key}={value}" for key, value in variant.items())
        paths = (self.folder / experiment / f"{name} {seed} {label}.json" for seed in self.seeds)
        return pd.DataFrame([cached(path, measure, name, seed, variant) for seed, path in enumerate(paths)])

    def compare(self, title, variants, sets, by_budget=False):
        """Print the probe's accuracy for each variant and set: the mean of both budgets, unless `by_budget`."""
        table = {}
        for label, variant in variants.items() if self.chosen(sets) else ():
            runs = {name: self.over_seeds("probe", name, variant, self.probe) for name in self.chosen(sets)}
            cells = pd.concat(runs, axis=1)
            cells = cells if by_budget else cells.T.groupby(level=0, sort=False).mean().T
            table[label] = spread(cells.assign(Mean=cells.mean(axis=1)) if len(runs) > 1 else cells, 1)
        show(title, pd.DataFrame(table).T)


def spread(runs, digits):
    """Each column's mean and standard deviation over the seeds."""
    return runs.apply(lambda x: f"{x.mean():.{digits}f} ± {x.std(ddof=len(x) > 1):.{digits}f}")


def show(title, table):
    print(f"{title}\n{table.to_string(na_rep='')}\n", flush=True)
