"""Classic machine learning that is right by default, fast, and shows its work.

Each name is imported when it is first used, so a program pays only for what it calls.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from thalweg.errors import ConvergenceWarning as ConvergenceWarning
    from thalweg.errors import DeviceWarning as DeviceWarning
    from thalweg.errors import InputError as InputError
    from thalweg.errors import TableWarning as TableWarning
    from thalweg.models.anomaly.detector import GaussianAnomalyDetector as GaussianAnomalyDetector
    from thalweg.models.bayes.bernoulli import BernoulliNB as BernoulliNB
    from thalweg.models.bayes.categorical import CategoricalNB as CategoricalNB
    from thalweg.models.bayes.gaussian import GaussianNB as GaussianNB
    from thalweg.models.bayes.multinomial import MultinomialNB as MultinomialNB
    from thalweg.models.cluster.kmeans import KMeans as KMeans
    from thalweg.models.linear.cost import cost as cost
    from thalweg.models.linear.cost import gradient as gradient
    from thalweg.models.linear.gradient_check import check_gradient as check_gradient
    from thalweg.models.linear.lasso import ElasticNet as ElasticNet
    from thalweg.models.linear.lasso import Lasso as Lasso
    from thalweg.models.linear.quantile import QuantileRegressor as QuantileRegressor
    from thalweg.models.linear.regression import LinearRegression as LinearRegression
    from thalweg.models.linear.regression import Ridge as Ridge
    from thalweg.models.linear.sgd import SGDRegressor as SGDRegressor
    from thalweg.models.logistic.regression import LogisticRegression as LogisticRegression
    from thalweg.models.neighbors.estimators import KNeighborsClassifier as KNeighborsClassifier
    from thalweg.models.neighbors.estimators import KNeighborsRegressor as KNeighborsRegressor
    from thalweg.models.neighbors.unsupervised import NearestNeighbors as NearestNeighbors
    from thalweg.models.neural.estimators import MLPClassifier as MLPClassifier
    from thalweg.models.neural.estimators import MLPRegressor as MLPRegressor
    from thalweg.models.pca.estimator import PCA as PCA
    from thalweg.models.reinforcement.qlearning import QLearning as QLearning
    from thalweg.models.svm.estimators import SVC as SVC
    from thalweg.models.svm.estimators import SVR as SVR
    from thalweg.models.svm.linear import LinearSVC as LinearSVC
    from thalweg.rows.threads import limit_threads as limit_threads
    from thalweg.workflow.descent.descend import descend as descend
    from thalweg.workflow.descent.run import Descent as Descent
    from thalweg.workflow.file import load as load
    from thalweg.workflow.file import save as save
    from thalweg.workflow.supervised.model import Model as Model
    from thalweg.workflow.supervised.training import train as train

_MODULES = {
    "errors": ["InputError", "ConvergenceWarning", "DeviceWarning", "TableWarning"],
    "models.anomaly.detector": ["GaussianAnomalyDetector"],
    "models.bayes.gaussian": ["GaussianNB"],
    "models.bayes.multinomial": ["MultinomialNB"],
    "models.bayes.bernoulli": ["BernoulliNB"],
    "models.bayes.categorical": ["CategoricalNB"],
    "models.cluster.kmeans": ["KMeans"],
    "models.linear.cost": ["cost", "gradient"],
    "models.linear.gradient_check": ["check_gradient"],
    "models.linear.lasso": ["Lasso", "ElasticNet"],
    "models.linear.regression": ["LinearRegression", "Ridge"],
    "models.svm.linear": ["LinearSVC"],
    "models.logistic.regression": ["LogisticRegression"],
    "models.neighbors.unsupervised": ["NearestNeighbors"],
    "models.neighbors.estimators": ["KNeighborsClassifier", "KNeighborsRegressor"],
    "models.neural.estimators": ["MLPClassifier", "MLPRegressor"],
    "models.pca.estimator": ["PCA"],
    "models.linear.quantile": ["QuantileRegressor"],
    "models.reinforcement.qlearning": ["QLearning"],
    "models.linear.sgd": ["SGDRegressor"],
    "models.svm.estimators": ["SVC", "SVR"],
    "rows.threads": ["limit_threads"],
    "workflow.descent.descend": ["descend"],
    "workflow.descent.run": ["Descent"],
    "workflow.file": ["save", "load"],
    "workflow.supervised.model": ["Model"],
    "workflow.supervised.training": ["train"],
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
