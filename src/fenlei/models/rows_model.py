"""The base of models that look at a text's whole feature vector."""

from fenlei.data.examples import Examples
from fenlei.features.featuriser import FeatureSet, Featuriser
from fenlei.features.projection import Projection, project
from fenlei.messages import Message
from fenlei.models.base import Model
from fenlei.models.ngram_settings import ReducibleSettings
from fenlei.runtime.checks import State
from fenlei.runtime.late import Sparse
from fenlei.text.texts import Texts


class RowsModel(Model):
    settings: ReducibleSettings
    featuriser: Featuriser
    projection: Projection | None

    def feature_set(self, data: Examples) -> FeatureSet:
        return self.settings.feature_set(data.texts)

    def prepare(self, data: Examples) -> None:
        self.feature_set(data).fit_matrix(data)

    def fit_rows(self, data: Examples, seed: int) -> Sparse:
        self.featuriser, matrix = self.feature_set(data).fit_matrix(data)
        self.projection = Projection.fit(matrix, self.settings.pca, seed)
        return project(matrix, self.projection)

    def rows(self, texts: Texts) -> Sparse:
        return project(self.featuriser.matrix(texts), self.projection)

    @property
    def width(self) -> int:
        return len(self.projection.offset) if self.projection else max(self.featuriser.width, 1)

    def input_layers(self) -> list[str]:
        reduced = [Message("PCA to {width}", width=self.width)] if self.projection else []
        return [self.featuriser.describe(), *reduced]

    def state(self) -> State:
        return {
            "features": self.featuriser.state(),
            "projection": self.projection and self.projection.state(),
        }

    def restore_rows(self, state: State) -> None:
        self.featuriser = Featuriser.restore(state["features"])
        reduced = state["projection"]
        self.projection = Projection.restore(reduced, self.featuriser.width) if reduced else None
