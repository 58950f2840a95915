"""Adding to a bundle the files that are for people, all of which derive from what it has recorded."""

import base64
import gzip

import orjson
import yaml

from harness.bundles.bundle import EXPLANATION, OBJECTS, TIMELINE, Bundle
from harness.bundles.page import verdict
from harness.bundles.page.cast import Cast
from harness.bundles.page.logs import log_lines, telling_lines
from harness.bundles.page.picture import bands_of, edits_of, lives_of
from harness.bundles.page.rendering import render
from harness.bundles.page.rows import level_of, row_of
from harness.bundles.python_logs import LOG
from harness.bundles.sources import FUNCTION, LINE, RAISED, Place
from harness.documents import write_whole
from harness.history.changes import Change
from harness.history.lineage import Life
from harness.history.ordering import Event
from harness.links.records import Note

# The page unpacks only those that it shows, so that a long run opens about as soon as a short one.
_ROWS_PER_CHUNK = 250


def present(bundle: Bundle) -> None:
    last = sorted({each.slot: each for each in bundle.events if isinstance(each, Change)}.items())
    objects = [
        (slot.cluster, yaml.dump(each.object, Dumper=yaml.CSafeDumper)) for slot, each in last if not each.deleted
    ]
    write_whole(bundle.folder / OBJECTS, "".join(f"--- # on {cluster}\n{text}" for cluster, text in objects))
    _write_page(bundle)


def _write_page(bundle: Bundle) -> None:
    manifest, cast = bundle.manifest, Cast(bundle.events, bundle.manifest.clusters[0])
    began, lanes = manifest.began or 0, {name: number for number, name in enumerate(manifest.clusters)}
    rows = [
        each for each in bundle.events if not (isinstance(each, Note) and each.topic in (FUNCTION, RAISED, EXPLANATION))
    ]
    ended = manifest.ended if manifest.ended is not None else rows[-1].time if rows else 0.0
    failure = Note(time=ended, topic="verdict", text=bundle.headline)
    rows = sorted([*rows, failure, *log_lines(bundle)], key=lambda each: each.time)
    numbers: dict[Life | None, int] = {None: -1} | {life: number for number, life in enumerate(cast.lives)}

    def subject_of(row: Event) -> Life | None:
        if isinstance(row, Note) and row.topic == LOG:
            return cast.named_in(row.text, row.cluster, row.time)
        return cast.subject_of(row)

    subjects, passages = [*map(subject_of, rows)], verdict.passages(bundle, rows)
    proofs = [line.event for line in passages[0].lines if line.event is not None]
    telling = telling_lines(
        (index, row, life)
        for index, (row, life) in enumerate(zip(rows, subjects, strict=True))
        if isinstance(row, Note) and row.topic == LOG and began <= row.time <= ended
        if life and (life.is_job or life.is_workload)
    ).union(proofs)
    outline = {
        "clusters": manifest.clusters,
        "began": began,
        "failure": rows.index(failure),
        "rowsPerChunk": _ROWS_PER_CHUNK,
        "times": [round(each.time, 3) for each in rows],
        "levels": "".join("k" if index in telling else level_of(row) for index, row in enumerate(rows)),
        "lanes": [lanes.get(each.cluster, -1) for each in rows],
        "subjects": [numbers[each] for each in subjects],
        "changes": [index for index, each in enumerate(rows) if isinstance(each, Change)],
        "lives": lives_of(cast, rows, began, manifest.failure.message if manifest.failure else ""),
        "bands": [*bands_of(rows)],
        "edits": [*edits_of(rows, began, ended)],
        "proofs": proofs,
        "steps": [*_steps(rows, began, ended)],
    }
    chunks = ([*map(row_of, rows[at : at + _ROWS_PER_CHUNK])] for at in range(0, len(rows), _ROWS_PER_CHUNK))
    render(
        "timeline.html",
        bundle.folder / TIMELINE,
        manifest=manifest,
        headline=bundle.headline,
        passages=passages,
        excerpts=[*verdict.excerpts(bundle, rows)],
        reality=verdict.what_was_real(manifest),
        replay=verdict.replay_words(bundle),
        outline=_packed(outline),
        chunks=map(_packed, chunks),
    )


def _steps(rows: list[Event], began: float, ended: float) -> list[tuple[int, str]]:
    """The test's lines or, for a test that is not written in Python, what it asked for."""
    notes = [(index, each) for index, each in enumerate(rows) if isinstance(each, Note) and began <= each.time <= ended]
    places = [(index, Place.of(each.text)) for index, each in notes if each.topic == LINE]
    lines = [(index, f"{each.line}: {each.code}") for index, each in places]
    return lines or [(index, each.text) for index, each in notes if each.topic == "step"]


def _packed(value: object) -> str:
    return base64.b64encode(gzip.compress(orjson.dumps(value), compresslevel=6, mtime=0)).decode()
