"""The scripts that people write in place of a command: python -m benchmarks.scripts NAME ...

Each imports only what it needs, as it would in a file of its own. The target is the last column.
"""

import pickle
import sys
from pathlib import Path

import pandas as pd


def encoded(X):
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    numbers = list(X.select_dtypes("number"))
    return make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), numbers),
        (OneHotEncoder(handle_unknown="ignore"), [name for name in X if name not in numbers]),
        sparse_threshold=0,
    )


def pipeline(kind, X):
    from sklearn import linear_model
    from sklearn.pipeline import make_pipeline

    if kind == "linear":
        model = linear_model.LinearRegression()
    elif kind == "ridge":
        model = linear_model.RidgeCV([10 ** (k / 2) for k in range(-6, 9)])
    elif kind == "logistic":
        model = linear_model.LogisticRegressionCV(
            scoring="neg_log_loss", l1_ratios=[0], use_legacy_attributes=False, max_iter=1000
        )
    elif kind == "bayes":
        from sklearn.naive_bayes import GaussianNB

        model = GaussianNB()
    else:
        from sklearn.ensemble import HistGradientBoostingRegressor

        model = HistGradientBoostingRegressor(random_state=0)
    return make_pipeline(encoded(X), model)


def train(data, kind, output):
    from sklearn.model_selection import train_test_split

    X = pd.read_csv(data)
    y = X.pop(X.columns[-1])
    X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
    model = pipeline(kind, X)
    print(model.fit(X_train, y_train).score(X_test, y_test))
    Path(output).write_bytes(pickle.dumps(model.fit(X, y)))


def load(model):
    return pickle.loads(Path(model).read_bytes())


def predict(model, data, output):
    frame = pd.read_csv(data)
    frame.assign(prediction=load(model).predict(frame)).to_csv(output, index=False)


def evaluate(model, data):
    frame = pd.read_csv(data)
    print(load(model).score(frame, frame.iloc[:, -1]))


def inspect(model):
    encoder, linear = load(model)
    print(pd.Series(linear.coef_, encoder.get_feature_names_out()))


def cluster(data, output):
    from sklearn.cluster import KMeans
    from sklearn.metrics import silhouette_score

    frame = pd.read_csv(data)
    X = encoded(frame).fit_transform(frame)
    choices = [KMeans(k, n_init=3, random_state=0).fit_predict(X) for k in range(2, 9)]
    best = max(choices, key=lambda groups: silhouette_score(X, groups, sample_size=2000))
    frame.assign(group=best).to_csv(output, index=False)


def reduce(data, output):
    from sklearn.decomposition import PCA

    frame = pd.read_csv(data)
    components = PCA(0.9).fit_transform(encoded(frame).fit_transform(frame))
    frame.join(pd.DataFrame(components)).to_csv(output, index=False)


def anomalies(data, output):
    from sklearn.ensemble import IsolationForest

    frame = pd.read_csv(data)
    X = encoded(frame).fit_transform(frame)
    frame.assign(score=IsolationForest().fit(X).score_samples(X)).to_csv(output, index=False)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
