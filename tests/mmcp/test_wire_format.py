"""Capabilities and notes, to and from the protocol's JSON."""

import json
from dataclasses import replace

import pytest

from animatica import generate
from animatica.formats.gltf import writer
from animatica.mmcp.capabilities import encode_model, parse_models
from animatica.mmcp.reply import encode_notes
from animatica.notes import FRAMES, OPTIONS, info, miss
from animatica.shots.builtin import BUILT_IN_MODEL
from animatica.shots.capabilities import Model, ModelOption
from animatica.synthesis import example_walk

from ..support.servers import Scripted

WALK = example_walk(seconds=1)
MISS = miss(
    "pin_missed",
    f"Missed on {FRAMES}; see {OPTIONS}",
    joints=["Head"],
    frames=[(3, 9), 20],
    figures={"distance_m": 0.25},
    options=["variation"],
)
(ENTRY,) = encode_notes([WALK.noting(MISS)])
MOOD = ModelOption("mood", "enum", "Mood", "", "calm", values=("calm", "cross"))
OTHER_MODEL = Model("other", 20, frozenset({"text", "batch"}), options=(MOOD,), max_batch_size=3)


@pytest.mark.parametrize("model", [BUILT_IN_MODEL, OTHER_MODEL, replace(OTHER_MODEL, options=())])
def test_a_model_survives_its_json(model):
    text = json.dumps({"protocol_version": "1.4", "models": [encode_model(model)]}, allow_nan=False)
    assert parse_models(json.loads(text)) == [model]


def received_notes(entries, samples=1):
    """Each take's notes when a server replies with these entries."""
    reply = writer.encode([WALK] * samples, True, extensions={"MMCP_motion": {"notes": entries}})
    with Scripted(script=lambda handler, _: handler.reply(200, reply)) as server:
        return [take.notes for take in generate(WALK, server=server.url, seed=1, samples=samples)]


def test_a_note_keeps_its_fields_and_stays_on_its_sample():
    shared = info("shared", "On both")
    first, second = received_notes(
        encode_notes([WALK.noting(shared), WALK.noting(shared, MISS)]), 2
    )
    assert (first, second) == ((shared,), (shared, MISS))
    assert vars(second[1]) == vars(MISS)
    assert second[1].shifted(10) == "Missed on frames 13 to 18, 30; see --variation"


@pytest.mark.parametrize(
    "fault",
    [
        {"template": "Something else"},
        {"template": None},
        {"level": ["miss"]},
        {"frames": [[3]]},
        {"frames": [[-3, 1e400]]},
        {"frames": [3, 9]},
        {"joints": [1]},
        {"figures": {"distance_m": "far"}},
        {"options": "variation"},
    ],
)
def test_a_note_with_a_faulty_field_keeps_only_its_message_and_code(fault):
    motion = {"notes": [ENTRY | fault]}
    document = json.loads(writer.encode([WALK], False)) | {"extensions": {"MMCP_motion": motion}}
    with Scripted(script=lambda handler, _: handler.reply(200, document)) as server:
        (note,) = generate(WALK, server=server.url, seed=1)[0].notes
    assert (note, note.code, note.level, note.frames) == (MISS, "pin_missed", "warning", ())


def test_another_servers_note_is_one_line_of_plain_text():
    ((note,),) = received_notes([{"message": f"Two\n lines{FRAMES}", "code": 7}, {"code": "mute"}])
    assert (note, note.code, note.level) == ("Two lines", "other", "warning")


def test_notes_that_differ_only_in_their_figures_stay_with_their_own_samples():
    notes = [info("near", "It is about 1 m away", figures={"distance_m": x}) for x in (1.01, 1.02)]
    entries = encode_notes([WALK.noting(note) for note in notes])
    assert [(e["figures"]["distance_m"], e["samples"]) for e in entries] == [
        (1.01, [0]),
        (1.02, [1]),
    ]
