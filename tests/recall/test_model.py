"""Getting the embedding model, and doing without it."""

import hashlib
import os
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download

from memories.search import embedding, upkeep
from memories.search import status as search_status
from memories.search.embedder import checksums, files, preparing
from memories.search.embedder.encoder import Encoder
from memories.search.embedding import runtime
from tests.support.hub import wait_for
from tests.upgrade.releases import tables

pytestmark = pytest.mark.slow

BODY = bytes(range(256)) * 4000
WANTED = files.RemoteFile("weights", len(BODY), hashlib.sha256(BODY).hexdigest())
SMALL_MODEL = ("sentence-transformers/all-MiniLM-L6-v2", "model.safetensors", "config.json", "tokenizer.json")


def downloaded(repository, *names):
    for name in names:
        last = hf_hub_download(repository, name)
    return Path(last).parent


def zero_the_tail(path):
    with path.open("r+b") as file:
        file.seek(-100_000, os.SEEK_END)
        file.write(bytes(100_000))


def flip_a_bit_unseen(path):
    """As a failing disk would, with the same size and date."""
    facts, content = path.stat(), bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    os.utime(path, ns=(facts.st_atime_ns, facts.st_mtime_ns))


class Mirror(BaseHTTPRequestHandler):
    def do_GET(self):
        asked = self.headers["Range"]
        self.server.ranges.append(asked)
        start = int(asked[6:-1]) if asked and self.server.resumes else 0
        self.send_response(self.server.status or (206 if start else 200))
        self.send_header("Content-Length", str(len(self.server.body) - start))
        self.end_headers()
        self.wfile.write(self.server.body[start : self.server.hang_up_at])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def mirror():
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        vars(server).update(body=BODY, ranges=[], resumes=True, status=None, hang_up_at=None)
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("resumes", [True, False])
def test_an_interrupted_download_carries_on(mirror, tmp_path, resumes):
    path, mirror.hang_up_at, mirror.resumes = tmp_path / "weights", 300_000, resumes
    with pytest.raises(Exception, match="closed connection"):
        preparing.download(mirror.url, path, WANTED)
    mirror.hang_up_at = None
    preparing.download(mirror.url, path, WANTED)
    assert mirror.ranges == [None, "bytes=300000-"]
    assert path.read_bytes() == BODY


def test_a_mirror_that_serves_another_file_is_refused(mirror, tmp_path):
    mirror.body = BODY[::-1]
    with pytest.raises(files.EmbedderError, match="not the published file"):
        preparing.download(mirror.url, tmp_path / "weights", WANTED)
    assert list(tmp_path.iterdir()) == []


def test_a_failed_download_is_reported_and_recall_goes_on(agent, me, mirror, tmp_path, settings, monkeypatch):
    settings.EMBEDDINGS, settings.MODEL_CACHE_DIR, mirror.status = "", tmp_path, 404
    monkeypatch.setenv("HF_ENDPOINT", mirror.url)
    monkeypatch.setattr(runtime, "error", "")
    monkeypatch.setattr(runtime, "started", True)
    assert "475 MB" in embedding.announcement()
    assert "0 of 475 MB" in search_status.of(me.profile).detail
    upkeep.try_model()
    status = search_status.of(me.profile)
    assert status.semantic == "off"
    assert f"{mirror.url} failed: it answered 404" in status.detail
    assert "HF_ENDPOINT" in status.detail
    agent.save("Deploy with make ship")
    assert agent.recalled("how do we deploy?")


def test_turning_the_model_off_announces_no_download(me, settings, tmp_path):
    settings.EMBEDDINGS, settings.MODEL_CACHE_DIR = "off", tmp_path
    assert (embedding.announcement(), search_status.of(me.profile)[:2]) == ("", ("off", 0))


def test_a_folder_without_a_model_says_what_it_lacks(tmp_path):
    with pytest.raises(files.EmbedderError, match="is not a folder"):
        files.model_in(tmp_path / "missing", tmp_path)
    with pytest.raises(files.EmbedderError, match=r"holds no model\.onnx or model\.safetensors"):
        files.model_in(tmp_path, tmp_path)


def test_the_default_model_puts_translations_together(encoder):
    english, chinese, other = encoder.encode(["how do we deploy", "怎么部署", "I like cats"])
    assert english @ chinese > 0.8
    assert english @ other < 0.2


def test_a_converted_folder_agrees_with_the_published_export_of_the_same_model(tmp_path):
    published = downloaded("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx", "tokenizer.json")
    source = downloaded(*SMALL_MODEL)
    ours, theirs = (Encoder(files.model_in(each, tmp_path / "缓存 folder")) for each in (source, published))
    texts = ["Deploy with make ship", "Staging is on port 6543", "The trains were late again. " * 40]
    assert ours.identity != theirs.identity
    for one, other in zip(ours.encode(texts), theirs.encode(texts), strict=True):
        assert one @ other > 0.98


def test_texts_read_side_by_side_mean_what_they_mean_alone(encoder):
    texts = ["How do we deploy? " * 20, "数据库", "", "Logs are kept for a week", "数据库"]
    together = encoder.begin(texts)()
    assert [each.tolist() for each in together] == [
        encoder.encode([t])[0].tolist() for t in texts
    ]
    assert encoder.begin([])() == []


@pytest.mark.parametrize("recorded", [True, False])
@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("model.weights", zero_the_tail),
        ("model.onnx", flip_a_bit_unseen),
        ("sentencepiece.bpe.model", Path.unlink),
        ("model.weights", lambda path: [file.unlink() for file in path.parent.iterdir()]),
    ],
)
def test_a_damaged_standard_model_is_downloaded_again(
    encoder, mirror, tmp_path, settings, monkeypatch, name, damage, recorded
):
    whole, broken = (tmp_path / cache / encoder.identity for cache in ("whole", "broken"))
    shutil.copytree(settings.MODEL_CACHE_DIR / encoder.identity, whole)
    (whole / checksums.RECORD).unlink(missing_ok=True)
    if recorded:
        checksums.record(whole)
    assert not files.must_download(whole.parent)
    shutil.move(whole.parent, broken.parent)
    damage(broken / name)
    mirror.status = 404
    monkeypatch.setenv("HF_ENDPOINT", mirror.url)
    assert files.must_download(broken.parent)
    with pytest.raises(files.EmbedderError, match="answered 404"):
        files.default_model(broken.parent)
    shutil.rmtree(broken)


@pytest.mark.skipif(sys.platform != "linux", reason="moves the cache by XDG_CACHE_HOME")
def test_a_hub_repairs_its_model_and_the_vectors_made_with_it(make_hub, tmp_path):
    hub = make_hub(env={"MEMORYHUB_EMBEDDINGS": downloaded(*SMALL_MODEL), "XDG_CACHE_HOME": tmp_path}).start()

    def ready():
        status = hub.call("GET", "/status")
        return status["semantic"] == "ready" and not status["unindexed"]

    hub.call("POST", "/memories", text="Deploy with make ship")
    wait_for(ready)
    (weights,) = tmp_path.glob("memoryhub/models/*/model.weights")
    good, vectors = files.sha256(weights), tables(hub)["memories_embedding"]

    hub.stop()
    flip_a_bit_unseen(weights)
    hub.python("Embedding.objects.update(vector=bytes(len(Embedding.objects.get().vector)))")
    hub.start()
    wait_for(ready)
    assert (files.sha256(weights), tables(hub)["memories_embedding"]) == (good, vectors)

    zero_the_tail(weights)
    wait_for(ready)
    assert (files.sha256(weights), tables(hub)["memories_embedding"]) == (good, vectors)
