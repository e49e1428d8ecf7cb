"""Classic machine learning that is right by default, fast, and shows its work.

Each name is imported when it is first used, so a program pays only for what it calls.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from thalweg.errors import ConvergenceWarning as ConvergenceWarning
    from thalweg.errors import DeviceWarning as DeviceWarning
    from thalweg.errors import InputError as InputError
    from thalweg.models.anomaly import GaussianAnomalyDetector as GaussianAnomalyDetector
    from thalweg.models.bayes import BernoulliNB as BernoulliNB
    from thalweg.models.bayes import CategoricalNB as CategoricalNB
    from thalweg.models.bayes import GaussianNB as GaussianNB
    from thalweg.models.bayes import MultinomialNB as MultinomialNB
    from thalweg.models.cluster import KMeans as KMeans
    from thalweg.models.cost import check_gradient as check_gradient
    from thalweg.models.cost import cost as cost
    from thalweg.models.cost import gradient as gradient
    from thalweg.models.lasso import ElasticNet as ElasticNet
    from thalweg.models.lasso import Lasso as Lasso
    from thalweg.models.linear import LinearRegression as LinearRegression
    from thalweg.models.linear import Ridge as Ridge
    from thalweg.models.linear_svm import LinearSVC as LinearSVC
    from thalweg.models.logistic import LogisticRegression as LogisticRegression
    from thalweg.models.neighbors import KNeighborsClassifier as KNeighborsClassifier
    from thalweg.models.neighbors import KNeighborsRegressor as KNeighborsRegressor
    from thalweg.models.neighbors import NearestNeighbors as NearestNeighbors
    from thalweg.models.neural import MLPClassifier as MLPClassifier
    from thalweg.models.neural import MLPRegressor as MLPRegressor
    from thalweg.models.pca import PCA as PCA
    from thalweg.models.quantile import QuantileRegressor as QuantileRegressor
    from thalweg.models.reinforcement import QLearning as QLearning
    from thalweg.models.sgd import SGDRegressor as SGDRegressor
    from thalweg.models.svm import SVC as SVC
    from thalweg.models.svm import SVR as SVR
    from thalweg.rows.threads import limit_threads as limit_threads
    from thalweg.workflow.descent import Descent as Descent
    from thalweg.workflow.descent import descend as descend
    from thalweg.workflow.file import load as load
    from thalweg.workflow.file import save as save
    from thalweg.workflow.model import Model as Model
    from thalweg.workflow.training import train as train

_MODULES = {
    "errors": ["InputError", "ConvergenceWarning", "DeviceWarning"],
    "models.anomaly": ["GaussianAnomalyDetector"],
    "models.bayes": ["GaussianNB", "MultinomialNB", "BernoulliNB", "CategoricalNB"],
    "models.cluster": ["KMeans"],
    "models.cost": ["cost", "gradient", "check_gradient"],
    "models.lasso": ["Lasso", "ElasticNet"],
    "models.linear": ["LinearRegression", "Ridge"],
    "models.linear_svm": ["LinearSVC"],
    "models.logistic": ["LogisticRegression"],
    "models.neighbors": ["NearestNeighbors", "KNeighborsClassifier", "KNeighborsRegressor"],
    "models.neural": ["MLPClassifier", "MLPRegressor"],
    "models.pca": ["PCA"],
    "models.quantile": ["QuantileRegressor"],
    "models.reinforcement": ["QLearning"],
    "models.sgd": ["SGDRegressor"],
    "models.svm": ["SVC", "SVR"],
    "rows.threads": ["limit_threads"],
    "workflow.descent": ["descend", "Descent"],
    "workflow.file": ["save", "load"],
    "workflow.model": ["Model"],
    "workflow.training": ["train"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'thalweg' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"thalweg.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
