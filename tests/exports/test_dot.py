"""DOT, laid out by Graphviz."""

import json
import subprocess
from xml.etree import ElementTree

import pytest


def render(path, to):
    done = subprocess.run(
        ["dot", f"-T{to}", path], check=True, capture_output=True, timeout=120
    )
    assert done.stderr == b""
    return done.stdout


def test_the_dataflow_has_its_operators_scopes_and_channels(real):
    graph = json.loads(render(real.export("dot", "dataflow.dot"), "json0"))
    objects = {it["name"]: it for it in graph["objects"]}
    operators = [it for it in real.analysis()["operators"] if it["role"] == "operator"]
    for operator in operators:
        node = objects[f"op{operator['id']}"]
        assert node["label"].split("\\n")[0] == operator["name"]
        scopes = [
            it["label"]
            for it in objects.values()
            if node["_gvid"] in it.get("nodes", [])
        ]
        assert sorted(label.split("\\n")[0] for label in scopes) == sorted(
            operator["scopes"]
        )
        heads = [
            edge["head"] for edge in graph["edges"] if edge["tail"] == node["_gvid"]
        ]
        ids = {int(graph["objects"][head]["name"][2:].split("_")[0]) for head in heads}
        assert ids == set(operator["downstream"])
    assert max(len(it["scopes"]) for it in operators) > 1


def test_an_epoch_has_its_path_in_bold(barrier):
    graph = json.loads(
        render(barrier.export("dot", "epoch.dot", "--epoch", 1), "json0")
    )
    name = {it["_gvid"]: it["name"] for it in graph["objects"]}
    bold = [edge for edge in graph["edges"] if edge["penwidth"] == "3"]
    steps = {name[edge["tail"]]: (name[edge["head"]], edge["label"]) for edge in bold}
    assert steps["w2_11000000"] == ("w2_30000000", "Map\\n19.0 ms")
    (node,) = steps.keys() - {head for head, _ in steps.values()}
    while node in steps:
        node = steps.pop(node)[0]
    assert (node, steps) == ("w0_31000000", {})


def test_a_real_epoch_can_be_drawn(real):
    flags = ["--epoch", 0, "--until", "2ms"]
    assert b"worker 1" in render(real.export("dot", "epoch.dot", *flags), "svg")


@pytest.mark.parametrize("flags", [[], ["--epoch", 0]])
def test_names_stay_text(renamed, flags):
    name = '"]; x -> y \\N\\l <b>&lt;{a|b}\\'
    svg = ElementTree.fromstring(
        render(renamed(name).export("dot", "names.dot", *flags), "svg")
    )
    assert name in [text.text for text in svg.iterfind(".//{*}text")]
