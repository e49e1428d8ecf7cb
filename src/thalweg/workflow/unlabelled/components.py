"""Principal components as a model of a table: rows in, and their coordinates out."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from thalweg import progress
from thalweg.errors import InputError
from thalweg.models.pca.estimator import PCA
from thalweg.phrases import count
from thalweg.rows import Array, rows_of
from thalweg.tables.encoder import Encoder
from thalweg.tables.words import Words
from thalweg.workflow.unlabelled.basis import Listing, Map, Unlabelled
from thalweg.workflow.unlabelled.material import Material

SURVEYED = 10  # components that are found however few are kept, to show what more would add
MOST_LOADINGS = 100  # of each component, in the facts
SLIGHT = 0.02  # of the largest loading
NEGLIGIBLE = 1e-12  # of the variance


@dataclass(eq=False, repr=False)
class Components(Unlabelled):
    encoder: Encoder
    pca: PCA
    kept: int
    scaled: bool

    @classmethod
    def of(cls, material: Material, wanted: float | None = None, scaled: bool = True) -> Self:
        """`wanted` is a count, or as a float the share of the variance to keep."""
        encoder = material.encoder(scaled)
        rows = material.rows(encoder.encode)
        most = min(rows.count, rows.width)
        if isinstance(wanted, int) and wanted > most:
            raise InputError(f"--components {wanted}: this table has at most {most:,}.")
        kept = wanted if isinstance(wanted, int) else most if wanted == 1 else min(2, most)
        with progress.task("Finding components"):
            pca = PCA(max(kept, min(SURVEYED, most)), random_state=material.seed).fit(rows)
            if isinstance(wanted, float):
                if pca.explained_variance_ratio_.sum() < wanted - NEGLIGIBLE:
                    pca = PCA(wanted, random_state=material.seed).fit(rows)
                short = pca.explained_variance_ratio_.cumsum() < wanted - NEGLIGIBLE
                kept = min(int(short.sum()) + 1, pca.n_components_)
        return cls(material.schema, material.basis, encoder, pca, kept, scaled)

    @property
    def shares(self) -> Array:
        """Of the variance: along the components that are kept, and the next few that have any."""
        shares = self.pca.explained_variance_ratio_
        return shares[: max(self.kept, np.count_nonzero(shares > NEGLIGIBLE))]

    @property
    def names(self) -> list[str]:
        return [f"pc{j + 1}" for j in range(len(self.shares))]

    def _coordinates(self, values: pl.DataFrame) -> Array:
        return self.pca.transform(rows_of(self.encoder.encode(values)))

    @property
    def texts(self) -> tuple[Words, ...]:
        return self.encoder.texts

    def outputs(self, values: pl.DataFrame) -> pl.DataFrame:
        Z = self._coordinates(values)[:, : self.kept]
        return pl.DataFrame(Z, self.names[: self.kept], orient="row")

    def map(self, material: Material, colour: str | None) -> Map:
        (some, places), shares = material.glimpse(), self.shares[:2]
        points = self._coordinates(some)[:, : len(shares)]
        return Map(points, shares, places, some[colour] if colour else None)

    def variances(self, most: int) -> Listing:
        lines = zip(self.names[:most], self.shares, self.shares.cumsum(), strict=False)
        rows = [
            [name, f"{100 * share:.1f}", f"{100 * total:.1f}", "yes" if j < self.kept else ""]
            for j, (name, share, total) in enumerate(lines)
        ]
        return Listing("Explained variance", ["component", "%", "% so far", "kept"], rows)

    def _leading(self, components: int, most: int) -> tuple[list[str], Array]:
        """The `most` columns that weigh most in the first components, and their loadings."""
        V, names = self.pca.components_[: min(components, self.kept)].T, self.encoder.names
        size = abs(V).max(axis=1)
        chosen = np.argsort(-size, kind="stable")[: min(most, np.sum(size > SLIGHT * size.max()))]
        chosen = chosen[np.argsort(abs(V[chosen]).argmax(axis=1), kind="stable")]
        return [names[j] for j in chosen], V[chosen]

    def loadings(self, components: int, most: int) -> Listing:
        names, V = self._leading(components, most)
        width = self.pca.components_.shape[1]
        return Listing(
            "Loadings" + f", the largest {len(names)} of {width:,}" * (width > len(names)),
            ["", *self.names[: V.shape[1]]],
            [[name, *(f"{v:z.2f}" for v in row)] for name, row in zip(names, V, strict=True)],
        )

    def describe(self) -> list[str]:
        hold = f"hold{'s' * (self.kept == 1)} {self.shares[: self.kept].sum():.1%}"
        units = "standardised" if self.scaled else "in their own units"
        return [
            f"{count(self.kept, 'principal component')} {hold} of the variance in {self.basis}.",
            *[f"Numbers are {units}."] * bool(self.encoder.numbers),
        ]

    def facts(self) -> dict[str, Any]:
        terms, V, components = self.encoder.names, self.pca.components_[: self.kept], []
        for name, share, v in zip(self.names, self.shares, V, strict=False):
            loadings = {terms[i]: v[i] for i in np.argsort(-abs(v))[:MOST_LOADINGS]}
            components.append({"name": name, "explained": share, "loadings": loadings})
        explained = self.shares[: self.kept].sum()
        return {"model": "pca", **super().facts(), "explained": explained, "components": components}
