"""Find kinds of breast tumour, and predict their worst cell nuclei from the typical ones.

The Wisconsin breast cancer data (Wolberg, Street and Mangasarian) ship with scikit-learn. The
model never sees the diagnosis.
"""

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

from mcwdfa import MCWDFA

data = load_breast_cancer()
names = data.feature_names
responses = ["worst radius", "worst texture", "worst concavity", "worst symmetry"]
X, Y = data.data[:, :20], data.data[:, np.isin(names, responses)]
X_train, X_test, Y_train, Y_test, benign, _ = train_test_split(X, Y, data.target, random_state=0)

model = MCWDFA(n_components=2, n_factors=4, correlated=True, random_state=0).fit(X_train, Y_train)

for g, partition in enumerate(model.partition_):
    rows = model.labels_ == g
    print(f"Cluster {g}: {rows.sum()} tumours, {benign[rows].mean():.0%} of them benign")
    for q in range(model.n_factors):
        print(f"  factor {q}: {', '.join(names[:20][partition == q])}")
print(f"Held-out R²: {model.score(X_test, Y_test):.3f}")
