"""A weighted sum of other models' scores."""

from collections.abc import Hashable, Sequence
from copy import copy
from dataclasses import replace
from typing import Self

import numpy as np

from fenlei.messages import Message, joined, teacher_notes
from fenlei.models.base import Description, Model
from fenlei.models.linear import CrossFitted, WeightsModel
from fenlei.models.registry import Cost, cost_of, restore_model, save_model
from fenlei.runtime import checks
from fenlei.text.texts import Texts


class Blend(Model):
    name = "blend"

    def __init__(self, members: Sequence[Model], shares: np.ndarray, bias: np.ndarray) -> None:
        super().__init__()
        self.members = members
        self.shares = shares.astype(np.float32)
        self.bias = bias.astype(np.float32)

    def fit(self, data: object, seed: int) -> None:
        raise TypeError("A blend is made from fitted models, by `blend`.")

    def scores(self, texts: Texts) -> np.ndarray:
        total = self.bias[None].repeat(len(texts), 0)
        for member, share in zip(self.members, self.shares, strict=True):
            total += share * member.scores(texts)
        return total

    def describe(self) -> Description:
        parts = [member.describe() for member in self.members]
        layers = [
            joined([member.name, joined(part.layers, " → ")], ": ")
            for member, part in zip(self.members, parts, strict=True)
        ]
        features, parameters = sum(p.features for p in parts), sum(p.parameters for p in parts)
        return Description(
            [*layers, Message("weighted sum")], features, parameters, parts[0].curves
        )

    def state(self) -> checks.State:
        members = [save_model(member) for member in self.members]
        return {"members": members, "shares": self.shares, "bias": self.bias}

    @classmethod
    def restore(cls, state: checks.State, classes: int) -> Self:
        members = [restore_model(member, classes) for member in state["members"]]
        checks.require(members, "a blend is empty")
        shares = checks.array(state["shares"], np.float32, len(members))
        return cls(members, shares, checks.array(state["bias"], np.float32, classes))


class Remapped(Blend):
    """A model's scores, plus a `share` of what its answers say of the true class.

    `confusion` has, for each class that the model may give, the chance of each true class.
    """

    name = "remapped"

    def __init__(
        self,
        members: Sequence[Model],
        shares: np.ndarray,
        bias: np.ndarray,
        confusion: np.ndarray,
        slope: float,
        share: float,
    ) -> None:
        super().__init__(members, shares, bias)
        self.confusion, self.slope, self.share = confusion, float(slope), float(share)

    def scores(self, texts: Texts) -> np.ndarray:
        own = self.members[0].scores(texts)
        mended = likelihoods(own, self.slope, self.confusion)
        return self.bias + self.shares[0] * own + np.float32(self.share) * mended

    def describe(self) -> Description:
        inner = self.members[0].describe()
        return replace(inner, layers=[*inner.layers, teacher_notes.REMAPPED()])

    def state(self) -> checks.State:
        own = {"confusion": self.confusion, "slope": self.slope, "share": self.share}
        return super().state() | own

    @classmethod
    def restore(cls, state: checks.State, classes: int) -> Self:
        inner = Blend.restore(state, classes)
        confusion = checks.array(state["confusion"], np.float32, classes, classes)
        slope, share = float(state["slope"]), float(state["share"])
        checks.require(
            (confusion > 0).all() and abs(slope) + abs(share) < 1e6, "a number is out of range"
        )
        return cls(inner.members, inner.shares, inner.bias, confusion, slope, share)


def likelihoods(scores: np.ndarray, slope: float, confusion: np.ndarray) -> np.ndarray:
    """The log chance of each true class, from a model's scores and its confusion."""
    odds = np.exp(np.float32(slope) * (scores - scores.max(axis=1, keepdims=True)))
    # Not a matrix product, whose rounding would depend on the batch.
    return np.log(np.einsum("ij,jk->ik", odds / odds.sum(axis=1, keepdims=True), confusion))


def blend(members: Sequence[Model], shares: Sequence[float], bias: np.ndarray) -> Model:
    """The weighted sum plus `bias`, with members that share features folded into one."""
    kin: dict[Hashable, list[tuple[Model, float]]] = {}
    for member, share in zip(members, shares, strict=True):
        kin.setdefault(member.kin(), []).append((member, share))
    merged = [group[0][0].folded(group) for group in kin.values()]
    first = merged[0][0]
    if len(merged) == 1 and isinstance(first, WeightsModel):
        first.bias += bias.astype(np.float32)
        return first
    if len(merged) == 1 and isinstance(first, Blend) and merged[0][1] == 1:
        first = copy(first)
        first.bias = first.bias + bias.astype(np.float32)
        return first
    return Blend([member for member, _ in merged], np.array([share for _, share in merged]), bias)


def shares_of(model: Model) -> list[tuple[Model, float]]:
    """The models that it is a weighted sum of."""
    if type(model) is not Blend:
        return [(model, 1.0)]
    pairs = zip(model.members, model.shares.tolist(), strict=True)
    return [(inner, share * own) for member, share in pairs for inner, own in shares_of(member)]


def narrowed(model: Model, part: int) -> Model:
    """The model with each cross-fitted member replaced by one of its parts."""
    if isinstance(model, Blend):
        model = copy(model)
        model.members = [narrowed(each, part) for each in model.members]
        return model
    return model.parts[part] if isinstance(model, CrossFitted) else model


def members_of(model: Model) -> list[Model]:
    if not isinstance(model, Blend):
        return [model]
    return [inner for member in model.members for inner in members_of(member)]


def is_slow(model: Model) -> bool:
    """Whether any member is slow to score."""
    return any(cost_of(member) is not Cost.LIGHT for member in members_of(model))
