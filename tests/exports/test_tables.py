"""CSV and Parquet, read by DuckDB."""

import json

import duckdb
import pytest

MS = 1_000_000
both_formats = pytest.mark.parametrize("to", ["csv", "parquet"])


def query(path, sql):
    return duckdb.sql(sql.replace("FROM t", f"FROM '{path}'")).fetchall()


@both_formats
def test_the_edges_of_a_known_run(relay, to):
    path = relay.export(to, f"edges.{to}")
    columns = "worker, to_worker, operator, activity, start_ns, end_ns, slack_ns, on_path, blocked"
    assert query(path, f"SELECT {columns} FROM t ORDER BY start_ns, end_ns") == [
        (1, None, "Warmup", "Processing", 0, 2 * MS, 10 * MS, False, False),
        (0, None, "Parse", "Processing", 0, 10 * MS, 0, True, False),
        (1, None, None, "Waiting", 2 * MS, 12 * MS, None, False, True),
        (None, 1, None, "DataMessage", 10 * MS, 12 * MS, 0, True, False),
        (0, None, None, "Waiting", 10 * MS, 20 * MS, None, False, True),
        (1, None, "Join", "Processing", 12 * MS, 20 * MS, 0, True, False),
    ]
    shares = query(path, "SELECT participation FROM t WHERE on_path ORDER BY start_ns")
    assert [share for (share,) in shares] == pytest.approx([0.5, 0.1, 0.4])


@both_formats
@pytest.mark.parametrize("flags", [[], ["--epoch-range", "2..4"], ["--window", "5ms"]])
def test_the_edges_on_the_path_add_up_to_the_analysis(real, to, flags):
    path, expected = (
        real.export(to, f"edges.{to}", *flags),
        real.analysis(*flags)["critical_path"],
    )
    for column, listing, key in [
        ("operator_id", "by_operator", "id"),
        ("worker", "by_worker", "worker"),
    ]:
        chosen = f"on_path AND {column} IS NOT NULL AND duration_ns > 0"
        sums = query(
            path, f"SELECT {column}, sum(duration_ns) FROM t WHERE {chosen} GROUP BY 1"
        )
        assert dict(sums) == {entry[key]: entry["ns"] for entry in expected[listing]}
    assert query(path, "SELECT max(slack_ns) FROM t WHERE on_path") == [(0,)]


@both_formats
def test_the_metrics_of_each_epoch(real, to):
    epochs = real.analysis()["epochs"]
    path = real.export(to, f"epochs.{to}", "--table", "epochs")
    assert query(path, "SELECT epoch, start_ns, end_ns, latency_ns FROM t") == [
        (it["epoch"], it["start_ns"], it["end_ns"], it["latency_ns"]) for it in epochs
    ]
    parts = "path_work_ns + path_message_ns + path_idle_ns"
    assert query(path, f"SELECT bool_and({parts} = duration_ns) FROM t") == [(True,)]
    top = epochs[2]["critical_path"]["by_operator"][0]
    chosen = f"FROM t WHERE epoch = {epochs[2]['epoch']}"
    assert query(path, f"SELECT top_operator, top_operator_ns {chosen}") == [
        (top["name"], top["ns"])
    ]

    usage = real.export(to, f"usage.{to}", "--table", "usage")
    assert query(
        usage, f"SELECT sum(path_ns) {chosen} AND operator_id = {top['id']}"
    ) == [(top["ns"],)]
    assert query(usage, f"SELECT sum(participation) {chosen}") == [(pytest.approx(1),)]


def test_a_long_run_fills_several_row_groups_in_order(relay, tmp_path):
    relay.path = tmp_path / "long.jsonl"
    with relay.path.open("w") as out:
        for step in range(140_000):
            record = {
                "timestamp": (step + 1) // 2,
                "epoch": step // 2000,
                "local_worker": 0,
            }
            record |= {
                "activity_type": "Processing",
                "event_type": ["Start", "End"][step % 2],
            }
            print(
                json.dumps(record | {"operator_id": 2**64 - 1 - step // 2 % 2}),
                file=out,
            )
    path = relay.export("parquet", "edges.parquet")
    assert query(path, "SELECT start_ns FROM t") == [(ns,) for ns in range(70_000)]
    assert query(path, "SELECT max(operator_id), bool_and(on_path) FROM t") == [
        (2**64 - 1, True)
    ]
    groups = duckdb.sql(f"SELECT num_row_groups FROM parquet_file_metadata('{path}')")
    assert groups.fetchall() == [(2,)]


@pytest.mark.parametrize(
    ("name", "in_csv"),
    [
        ("=1+1", "'=1+1"),
        (" @SUM(A1)", "' @SUM(A1)"),
        ("-x", "'-x"),
        ('a,"b"\nü', 'a,"b"\\nü'),
    ],
)
def test_names_stay_text(renamed, name, in_csv):
    run, sql = renamed(name), "SELECT operator FROM t WHERE operator_id = 1"
    assert query(run.export("csv", "edges.csv"), sql) == [(in_csv,)]
    assert query(run.export("parquet", "edges.parquet"), sql) == [(name,)]
