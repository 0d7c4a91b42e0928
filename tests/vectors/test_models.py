import hashlib
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.text.passages import LONGEST, MOST_PASSAGES, passages
from flex.vectors import encoder, models
from flex.vectors.backlog import drain
from flex.vectors.status import vector_status
from tests.history.readers.transcripts import Claude
from tests.vectors.cells import answer, build, read, stored_vectors
from tests.vectors.tiny_model import TinyModel, unit

REVISION = "a" * 40


def talk():
    return Claude().turn("cart total", "tax price").turn("login token", "session password")


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A loopback model hub, with a tiny model pinned in the default's place. Gives its files and the logins sent."""
    tiny = TinyModel(tmp_path / "published")
    files = {name: (tiny.folder / name).read_bytes() for name in ("model.onnx", "tokenizer.json")}
    sums = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    monkeypatch.setitem(models.PINNED, "minilm", models.Model("minilm", REVISION, sums, repository="some/model"))
    monkeypatch.setattr(encoder, "_loaded", {})
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append(self.headers["Authorization"])
            content = files.get(self.path.removeprefix(f"/some/model/resolve/{REVISION}/"))
            self.send_response(200 if content else 403)
            self.send_header("X-Repo-Commit", REVISION)
            self.send_header("ETag", hashlib.sha256(content or b"").hexdigest())
            self.send_header("Content-Length", str(len(content or b"")))
            self.end_headers()
            return content or b""

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        monkeypatch.delenv("HF_HUB_OFFLINE")
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        # The library reads this once, in whichever test imports it first.
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
        yield files, requests
        server.shutdown()
        thread.join()


def test_the_real_model_finds_by_meaning_without_the_hub_library(home, flex, model):
    Claude().turn("The signin page rejects valid credentials", "Rounding made invoices a cent short").save(home)
    flex("init", "--module", "claude-code")

    sql = "SELECT m.content FROM vec_ops('users cannot log in') v JOIN messages m USING (id) ORDER BY v.score DESC"
    done = flex("search", sql, env={"PYTHONPROFILEIMPORTTIME": "1"})

    assert done.stdout.index("signin") < done.stdout.index("Rounding")
    assert "onnxruntime" in done.stderr and "huggingface_hub" not in done.stderr
    assert flex.value("SELECT DISTINCT length(embedding) FROM _raw_chunks") == 384 * 4


def test_a_damaged_model_is_not_used_and_is_downloaded_again(home, hub):
    cell = build(home, talk())
    weights = next((home / ".cache/huggingface/hub").glob("*/snapshots/*/model.onnx"))
    weights.write_bytes(weights.read_bytes()[:-1] + b"!")
    hub[1].clear()

    found = answer("cart total")
    status = vector_status(Home(), cell)

    assert "cart" in found.rows[0]["snippet"] and "checksum" in found.notices[0]
    assert status.broken and "checksum" in status.unavailable
    assert not hub[1], "a query must not download"
    assert drain(Home(), cell) == 0
    assert vector_status(Home(), cell).unavailable is None


def test_a_download_that_is_not_the_pinned_file_makes_no_vector(home, hub):
    hub[0]["model.onnx"] += b"!"
    cell = build(home, talk(), embed=False)

    with pytest.raises(FlexError, match="checksum"):
        drain(Home(), cell)

    assert not stored_vectors(cell.path)


def test_a_failed_download_is_remembered_until_one_works(home, hub):
    weights = hub[0].pop("model.onnx")
    cell = build(home, talk(), embed=False)

    with pytest.raises(FlexError, match="could not download"):
        drain(Home(), cell)
    with pytest.raises(FlexError, match="not downloaded"):
        drain(Home(), cell, download=False)
    status = vector_status(Home(), cell)
    assert (status.model, status.embedded, status.pending, status.broken) == ("minilm", 0, 4, False)
    assert "could not download" in status.unavailable

    hub[0]["model.onnx"] = weights
    drain(Home(), cell)
    status = vector_status(Home(), cell)
    assert (status.embedded, status.pending, status.unavailable) == (4, 0, None)


@pytest.mark.parametrize(("is_mirror", "login"), [(False, None), (True, "Bearer hf_dummy")])
def test_the_users_login_goes_only_to_a_mirror_that_they_chose(home, hub, monkeypatch, is_mirror, login):
    monkeypatch.setenv("HF_TOKEN", "hf_dummy")
    if not is_mirror:
        template = os.environ["HF_ENDPOINT"] + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", os.environ["HF_ENDPOINT"])
        monkeypatch.delenv("HF_ENDPOINT")

    assert stored_vectors(build(home, talk()).path)
    assert set(hub[1]) == {login}


def test_offline_the_reason_is_given(home):
    cell = build(home, talk(), embed=False)

    with pytest.raises(FlexError, match="HF_HUB_OFFLINE"):
        drain(Home(), cell)

    assert "HF_HUB_OFFLINE" in vector_status(Home(), cell).unavailable


def test_nomics_prefixes_and_widths(home, tmp_path):
    nomic = models.PINNED["nomic-v1.5"]
    settings = f"query_prefix = {nomic.query_prefix!r}\ndocument_prefix = {nomic.document_prefix!r}\n"
    tiny = TinyModel(tmp_path / "m", width=768, settings=f"{settings}scored_width = {nomic.scored_width}")
    tiny.make_default(home)
    cell = build(home, Claude().user("cart total"))

    def scored(prefix, text):
        return unit(tiny.vector(f"search_{prefix} : {text}")[:256])

    row = scored("document", "cart total")
    assert stored_vectors(cell.path)["cart total"] == pytest.approx(
        tiny.vector("search_document : cart total"), abs=1e-6
    )
    assert dict(read(cell.path, "SELECT * FROM _meta WHERE key GLOB 'vec:*dim'")) == {
        "vec:dim": "768",
        "vec:serve_dim": "256",
    }
    for tokens, wanted in {
        "similar:tax suppress:cent": row @ scored("query", "tax") - 0.5 * row @ scored("query", "cent"),
        "from:old to:cart": 0.5 * row @ unit(scored("document", "cart") - scored("document", "old")),
    }.items():
        assert answer("SELECT score FROM vec_ops(?)", tokens).rows[0]["score"] == pytest.approx(wanted, abs=1e-4)


def test_a_folders_pooling_and_token_limit_are_obeyed(tmp_path):
    cut = TinyModel(tmp_path / "cut", settings="max_tokens = 2")
    first = TinyModel(tmp_path / "first")
    (first.folder / "1_Pooling").mkdir()
    (first.folder / "1_Pooling/config.json").write_text('{"pooling_mode_cls_token": true}')

    for tiny, seen in ((cut, "cart total"), (first, "cart")):
        loaded = encoder.load(Home(), models.named(Home(), str(tiny.folder)))
        assert loaded.query("cart total tax") == pytest.approx(tiny.vector(seen), abs=1e-6)


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("model.onnx", "not a model", "cannot be loaded"),
        ("tokenizer.json", "{}", "cannot be loaded"),
        ("flex.toml", "prefix = 'x'", "not a valid setting"),
        ("flex.toml", "scored_width = 99", "scored_width"),
        ("flex.toml", "= =", "cannot read"),
    ],
)
def test_a_bad_model_folder_is_explained_and_keywords_work(home, tmp_path, name, content, said):
    (TinyModel(tmp_path / "m").make_default(home).folder / name).write_text(content)
    cell = build(home, talk(), embed=False)

    with pytest.raises(FlexError, match=said):
        drain(Home(), cell)

    assert said in vector_status(Home(), cell).unavailable
    assert answer("login").rows[0]["snippet"] == ">>>login<<< token"


def test_threads_change_no_vector_and_a_bad_count_is_refused(home, tmp_path, monkeypatch):
    tiny = TinyModel(tmp_path / "m").make_default(home)
    cell = build(home, talk(), embed=False)
    monkeypatch.setenv("FLEX_ONNX_THREADS", "many")
    with pytest.raises(FlexError, match="FLEX_ONNX_THREADS"):
        drain(Home(), cell)

    monkeypatch.setenv("FLEX_ONNX_THREADS", "3")
    assert drain(Home(), cell) == 0

    for text, vector in stored_vectors(cell.path).items():
        assert np.allclose(vector, tiny.vector(text), atol=1e-6)


def test_a_process_loads_a_model_once(tmp_path):
    model = models.named(Home(), str(TinyModel(tmp_path / "m").folder))
    loaded = encoder.load(Home(), model)
    assert encoder.load(Home(), model) is loaded


def test_onnxruntime_is_loaded_with_its_telemetry_off(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    # The process ends at the import, before the library can run.
    program = """if 1:
        import os, sys
        from flex.vectors import encoder, models
        def stop(event, args):
            if event == "import" and args[0] == "onnxruntime":
                os._exit(7 if os.environ.get("ORT_DISABLE_TELEMETRY") == "1" else 1)
        sys.addaudithook(stop)
        encoder.Encoder(models.PINNED["minilm"], "", "")"""

    assert subprocess.run([sys.executable, "-c", program]).returncode == 7


def test_a_cell_with_vectors_still_answers_on_a_python_without_the_runtime(home, tmp_path):
    TinyModel(tmp_path / "m").make_default(home)
    build(home, talk())
    program = """if 1:
        import sys, types
        import flex, flex.vectors.model_files
        sys.modules["numkong"] = sys.modules["onnxruntime"] = None
        flex.vectors.model_files.PathFinder = types.SimpleNamespace(find_spec=lambda name: None)
        with flex.connect() as history:
            print(history.query("cart total")[0]["snippet"])
            history.query("@recall how is the cart total worked out")
            history.query("SELECT id FROM vec_ops('centroid:' || (SELECT id FROM messages))")"""

    done = subprocess.run([sys.executable, "-c", program], cwd="/", capture_output=True, text=True)

    assert "cart" in done.stdout
    assert "NotDownloadedError: onnxruntime is not installed" in done.stderr


@given(st.lists(st.sampled_from(["word ", "end. ", "\n", "\n\n", "x" * 300, " " * 400, "文。"]), max_size=35))
def test_passages_hold_every_word_once(pieces):
    text = "".join(pieces)
    found = [text[start:stop] for start, stop in passages(text)]
    assert "".join("".join(found).split()) == "".join(text.split())
    assert all(piece.strip() and len(piece) <= 1.5 * LONGEST for piece in found)


def test_a_pasted_dump_gets_passages_for_its_start_and_end_only():
    text = "Look at this. " + "line of a log\n" * 100_000 + "What went wrong?"
    found = [text[start:stop] for start, stop in passages(text)]
    assert len(found) <= MOST_PASSAGES + 2
    assert found[0].startswith("Look at this.") and found[-1].endswith("What went wrong?")
