"""Rank the features of the Wisconsin breast cancer table, select some, and validate the choice."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

import ksgmi
import ksgmi.plot
from ksgmi.sklearn import MutualInfoSelector

SIZES = [1, 2, 3, 5, 8, 15, 30]
KS = [3, 10]

X, y = load_breast_cancer(return_X_y=True, as_frame=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)

ranking = ksgmi.rank_features(X_train, y_train)
selection = ksgmi.select_features(X_train, y_train)
print(selection)

# Inside the pipeline, each fold chooses its features without seeing the rows it is scored on.
pipeline = Pipeline(
    [("select", MutualInfoSelector()), ("scale", StandardScaler()), ("knn", KNeighborsClassifier())]
)
grid = {"select__n_features_to_select": SIZES, "select__n_neighbors": KS}
search = GridSearchCV(pipeline, grid).fit(X_train, y_train)
print(f"\nBest: {search.best_params_}")
print(f"Accuracy on the held-out rows: {search.score(X_test, y_test):.3f}")

figure, axes = plt.subplot_mosaic(
    [["ranking", "selection"], ["ranking", "accuracy"]], figsize=(11, 6.5), layout="constrained"
)
ksgmi.plot.ranking(ranking, ax=axes["ranking"])
ksgmi.plot.selection(selection, ax=axes["selection"])
accuracies = np.reshape(search.cv_results_["mean_test_score"], (len(SIZES), len(KS)))
axes["accuracy"].semilogx(SIZES, accuracies, "o-", label=[f"k = {k}" for k in KS])
axes["accuracy"].set_xticks(SIZES, map(str, SIZES))
axes["accuracy"].set(xlabel="features kept", ylabel="cross-validated KNN accuracy")
axes["accuracy"].minorticks_off()
axes["accuracy"].legend()
plt.show()
