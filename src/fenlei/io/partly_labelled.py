"""Reading data of which all, some or none of the rows have a label."""

from collections.abc import Collection
from dataclasses import replace

from fenlei.data.dataset import Dataset
from fenlei.data.options import ReadOptions
from fenlei.io.inputs import Source
from fenlei.io.read import read_with
from fenlei.messages import FenleiError, read_errors
from fenlei.messages.message import is_from


def read_partly_labelled(
    source: Source, options: ReadOptions, named_classes: Collection[str] = ()
) -> Dataset:
    """Its `labels` are None if no row has one."""
    try:
        return read_with(
            source,
            options,
            labelled=None,
            named_classes=named_classes,
            expected_classes=named_classes,
        )
    except FenleiError as error:
        if not is_from(error.message, read_errors.NO_USABLE_ROWS, read_errors.ONLY_BLANK_ROWS):
            raise
    return read_with(source, options, labelled=False)


def as_unlabelled(data: Dataset) -> Dataset:
    """Data without labels, as no labelled rows beside its texts."""
    if data.labels is not None:
        return data
    return replace(
        data.take([]),
        labels=[],
        unlabelled=data.texts,
        unlabelled_rows=data.rows,
        unlabelled_groups=data.groups,
    )
