"""openPMD, read by openPMD-api as JSON and after openpmd-pipe has converted it."""

import subprocess
import sys
from pathlib import Path

import openpmd_api as io
import pytest

MS = 1_000_000
every_backend = pytest.mark.parametrize("extension", ["json", "bp", "h5"])


def open_series(run, extension):
    path = run.export("openpmd", "series.json")
    target = path.with_suffix(f".{extension}")
    if target != path:
        pipe = Path(sys.executable).with_name("openpmd-pipe")
        subprocess.run(
            [pipe, "--infile", path, "--outfile", target], check=True, timeout=120
        )
    return io.Series(str(target), io.Access.read_only)


def load(series, record):
    values = record[io.Record_Component.SCALAR].load_chunk()
    series.flush()
    return values


@every_backend
def test_the_values_and_units_of_a_known_run(relay, extension):
    series = open_series(relay, extension)
    assert (series.openPMD, list(series.iterations)) == ("1.1.0", [0])
    iteration = series.iterations[0].open()
    assert iteration.dt * iteration.time_unit_SI == pytest.approx(0.02)

    edges = iteration.particles["edges"]
    names = dict(
        zip(series.get_attribute("operatorIds"), series.get_attribute("operatorNames"))
    )
    on_path = load(series, edges["on_path"]) == 1
    ids, times = (
        load(series, edges[name])[on_path] for name in ["operator_id", "duration"]
    )
    seconds = times * edges["duration"][io.Record_Component.SCALAR].unit_SI
    assert dict(zip(map(names.get, ids), seconds)) == pytest.approx(
        {"Parse": 0.01, None: 0.002, "Join": 0.008}
    )
    assert edges["duration"].unit_dimension == [0, 0, 1, 0, 0, 0, 0]
    assert load(series, edges["participation"]).sum() == pytest.approx(1)
    assert load(series, edges["slack"]).max() == 10 * MS

    assert edges["records"][io.Record_Component.SCALAR].constant
    assert not edges["start"][io.Record_Component.SCALAR].constant
    assert load(series, edges["records"]).tolist() == [0] * 6

    assert iteration.meshes["link_flight"].axis_labels == ["from", "to"]
    assert load(series, iteration.meshes["link_flight"]).tolist() == [
        [0, 2 * MS],
        [0, 0],
    ]
    assert load(series, iteration.meshes["link_records"]).tolist() == [[0, 0], [0, 0]]


@every_backend
def test_a_real_run_has_an_iteration_for_each_epoch(real, extension):
    series, analysis = open_series(real, extension), real.analysis()
    assert list(series.iterations) == [epoch["epoch"] for epoch in analysis["epochs"]]
    top, top_ns = analysis["critical_path"]["by_operator"][0], 0
    for epoch in analysis["epochs"]:
        iteration = series.iterations[epoch["epoch"]].open()
        assert (iteration.time, iteration.time + iteration.dt) == (
            epoch["start_ns"],
            epoch["end_ns"],
        )
        links = load(series, iteration.meshes["link_path"])
        assert {
            (it["from"], it["to"]): it["ns"] for it in epoch["critical_path"]["by_link"]
        } == {link: links[link] for link in zip(*links.nonzero())}
        edges = iteration.particles["edges"]
        on_path, ids, times = (
            load(series, edges[it]) for it in ["on_path", "operator_id", "duration"]
        )
        top_ns += times[(on_path == 1) & (ids == top["id"])].sum()
    assert top_ns == top["ns"]
