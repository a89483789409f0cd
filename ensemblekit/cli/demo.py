"""The command `demo`."""

from time import perf_counter
from typing import Any

from rich.console import Console
from rich.progress import Progress, TaskID
from rich.table import Table
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.model_selection import train_test_split

from ensemblekit import AdaBoostClassifier, BaggingClassifier, GradientBoostingClassifier, RandomForestClassifier
from ensemblekit.learners import Cart

DATA = {"breast cancer": load_breast_cancer, "digits": load_digits}
MEMBERS = 100
MODELS = {
    "AdaBoost": AdaBoostClassifier(Cart(max_depth=4), n_estimators=MEMBERS),
    "GBDT": GradientBoostingClassifier(n_estimators=MEMBERS),
    "Bagging": BaggingClassifier(n_estimators=MEMBERS, random_state=0),
    "Random forest": RandomForestClassifier(n_estimators=MEMBERS, random_state=0),
}


def demo() -> None:
    """Train four ensembles on real data, and compare their test error and time."""
    console = Console()
    table = Table("data", "ensemble", caption=f"{MEMBERS} members each, tested on a quarter of the rows")
    for heading in ("test error", "fit time"):
        table.add_column(heading, justify="right")
    with Progress(console=console) as bar:
        task = bar.add_task("Compiling kernels (first run only)", total=len(DATA) * len(MODELS) * MEMBERS)
        sets = {name: load(return_X_y=True) for name, load in DATA.items()}
        for X, y in sets.values():
            for model in MODELS.values():
                clone(model).set_params(n_estimators=2).fit(X, y).predict(X)
        for data, (X, y) in sets.items():
            for name, model in MODELS.items():
                bar.update(task, description=f"{name} on {data}")
                table.add_row(data, name, *_train_and_test(model, X, y, bar, task))
            table.add_section()
        bar.update(task, description="Done", completed=bar.tasks[0].total)
    console.print(table)


def _train_and_test(model: Any, X: Any, y: Any, bar: Progress, task: TaskID) -> tuple[str, str]:
    X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)
    model = clone(model).set_params(callbacks=[lambda _: bar.advance(task)])
    start = perf_counter()
    model.fit(X_train, y_train)
    seconds = perf_counter() - start
    return f"{1 - model.score(X_test, y_test):.1%}", f"{seconds:.2f} s"
