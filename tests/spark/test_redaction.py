import pytest

from symbnn_apps import InputError
from symbnn_apps.ner import Redactor
from symbnn_apps.spark import redact_columns

pytestmark = pytest.mark.xdist_group("spark")


def test_columns_keep_their_names_and_types(spark):
    schema = "`name.first` string, tel long, n int, posts array<struct<body: string>>, by string"
    names = ["Blessing", "Long", None]
    rows = [(own, 2025550143, n, [("Ask John Smith.",)], "Ann Lee") for n, own in enumerate(names)]
    frame = spark.createDataFrame(rows, schema).repartition(2)
    clean = redact_columns(frame, ["name.first", "TEL", "n", "posts"], Redactor("fast"))
    assert clean.dtypes == frame.dtypes
    assert [tuple(row) for row in clean.sort("n").collect()] == [
        (own and "[PER]", None, n, [("Ask [PER].",)], "Ann Lee") for n, own in enumerate(names)
    ]
    with pytest.raises(InputError, match="pseudonyms need one process"):
        redact_columns(frame, redactor=Redactor("fast", pseudonyms=True))
