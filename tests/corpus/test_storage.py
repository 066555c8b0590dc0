import gzip
import json
import signal
import subprocess
import sys
import threading
import time
import traceback
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from fastsimi import InputError
from fastsimi.cli import main
from fastsimi.corpus import (
    BatchScorer,
    Workers,
    find_pairs,
    find_recordings,
    in_windows,
    merge_parts,
    score_corpus,
    score_stream,
)
from fastsimi.corpus.run import stored_journal
from fastsimi.io import objects
from fastsimi.urls import redacted
from tests.corpora import (
    FASTSIMI,
    FS,
    KEYS,
    encode,
    expected,
    heard,
    noisy,
    outcomes,
    pair,
    rows_of,
    save,
    save_tar,
    save_zip,
    stoi,
    write_manifest,
)
from tests.stores import SECRET, s3_server

pytestmark = pytest.mark.usefixtures("here")

NOISY = [(key, noisy(key)) for key in KEYS]
MANIFEST = "key,clean,degraded\n" + "".join(
    f"{k},../clean/{k}.wav,../noisy/{k}.wav\n" for k in KEYS
)


@pytest.fixture(scope="module")
def server():
    with s3_server() as store:
        yield store


@pytest.fixture
def store(server):
    server.fault, server.latency, server.ranges, server.served = None, 0.0, True, []
    return server


@pytest.fixture
def bucket(store, here):
    """It holds clean/ and noisy/, as the working directory does."""
    url = store.bucket()
    for path in Path().glob("*/*.wav"):
        store.put(f"{url}/{path.as_posix()}", path.read_bytes())
    return url


def folders(bucket):
    return find_pairs(f"{bucket}/clean", f"{bucket}/noisy/")


def run(*arguments):
    return CliRunner().invoke(main, arguments)


def failing(fault, method, part):
    return lambda asked, target: fault if asked == method and part in target else None


def downloads(store, part):
    return [one.size for one in store.served if one.method == "GET" and part in one.target]


def test_the_command_writes_the_table_that_local_files_give(store, bucket):
    score_corpus(find_pairs("clean", "noisy"), output="local.csv")
    sources = f"{bucket}/clean", f"{bucket}/noisy"
    options = "-o", f"{bucket}/out.csv", "--scp-dir", f"{bucket}/scp", "-j2"
    assert run("score", *sources, *options).exit_code == 0
    assert store.get(f"{bucket}/out.csv") == Path("local.csv").read_bytes()
    assert store.get(f"{bucket}/scp/stoi.scp").startswith(b"a 0.")
    assert "exists" in run("score", *sources, *options[:2]).output
    assert run("score", *sources, *options, "--overwrite").exit_code == 0


def test_a_listed_file_costs_one_request(store, bucket):
    corpus = folders(bucket)
    store.served.clear()
    assert outcomes(corpus) == expected()
    assert [one.method for one in store.served] == ["GET"] * 6


def test_a_file_in_a_manifest_costs_one_request_and_is_known_on_resume(store, bucket):
    rows = "".join(f"{key},clean/{key}.wav,noisy/{key}.wav\n" for key in "abc")
    corpus = find_pairs(store.put(f"{bucket}/m.csv", f"key,clean,degraded\n{rows}"))
    store.served.clear()
    score_corpus(corpus, output="out.csv")
    assert [one.method for one in store.served] == ["GET"] * 6
    store.served.clear()
    score_corpus(corpus, output="out.csv", resume=True)
    assert not downloads(store, ".wav")
    store.put(f"{bucket}/noisy/a.wav", b"")
    store.fault = failing("cut", "GET", "noisy/b.wav")
    assert outcomes(corpus) == [("a", "unreadable"), ("b", "unreadable"), expected()[2]]


def test_dask_workers_read_the_store(bucket):
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 1, "threads_per_worker": 2, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(host="127.0.0.1", **options) as cluster:
        workers = Workers(client=cluster.get_client())
        assert outcomes(folders(bucket), workers=workers) == expected()


def test_requests_overlap(store, bucket):
    content = encode(pair("a")[1])
    for number in range(120):
        store.put(f"{bucket}/many/{number}.wav", content)
    corpus, busy, most = find_pairs(f"{bucket}/clean/a.wav", f"{bucket}/many"), set(), []

    def linger(*_):
        busy.add(threading.get_ident())
        time.sleep(0.1)
        most.append(len(busy))
        busy.remove(threading.get_ident())

    store.fault = linger
    assert {score for _, score in outcomes(corpus, workers=Workers(count=1))} == {stoi("a")}
    assert max(most) > 3


@pytest.mark.parametrize(
    "source", ["noisy", "noisy/*.wav", "noisy/[abc].wav", "noisy/**/?.wav", "noisy/{a,b,c}.wav"]
)
def test_prefixes_and_patterns(store, bucket, source):
    for other in ("noisy/", "noisy/.hidden/d.wav", "noisy/notes.txt", "noisy2/e.wav"):
        store.put(f"{bucket}/{other}", b"")
    assert heard(find_recordings(f"{bucket}/{source}")) == NOISY


def test_single_files_and_wildcards_of_folders(bucket):
    assert heard(find_recordings(f"{bucket}/noisy/b.wav")) == NOISY[1:2]
    assert heard(find_recordings(f"{bucket}/n*")) == [(f"noisy/{k}", x) for k, x in NOISY]
    assert len(in_windows(find_recordings(f"{bucket}/noisy/c.wav"), 1.0)) == 2


@pytest.mark.parametrize("source", ["nothing", "noisy/*.flac", "noisy/{a,d}.wav"])
def test_a_missing_source_is_an_error(bucket, source):
    with pytest.raises(InputError, match="no such file or folder"):
        find_recordings(f"{bucket}/{source}")


def test_a_long_listing_is_whole_or_an_error(store, bucket):
    for number in range(1100):
        store.put(f"{bucket}/many/{number:04}.wav", b"")
    assert [item.key for item in find_recordings(f"{bucket}/many")] == [
        f"{number:04}" for number in range(1100)
    ]
    for fault in (500, "cut"):
        store.fault = failing(fault, "GET", "continuation-token")
        for source in ("many", "many/*.wav"):
            with pytest.raises(OSError, match="many: the request failed"):
                find_recordings(f"{bucket}/{source}")


def test_a_listing_is_not_kept_for_the_next_call(store, bucket):
    assert len(find_recordings(f"{bucket}/noisy")) == 3
    store.put(f"{bucket}/noisy/d.wav", b"")
    assert len(find_recordings(f"{bucket}/noisy")) == 4


def test_relative_paths_start_at_the_list_or_the_root(store, bucket):
    packed = store.put(f"{bucket}/lists/m.csv.gz", gzip.compress(MANIFEST.encode()))
    assert outcomes(find_pairs(packed)) == expected()
    assert outcomes(find_pairs(store.web(packed))) == expected()
    local = save("m.csv", "key,audio", *(f"{key},{key}.wav" for key in KEYS))
    assert heard(find_recordings(local, audio_root=f"{bucket}/noisy")) == NOISY
    remote = store.put(f"{bucket}/m.csv", Path(local).read_bytes())
    assert heard(find_recordings(remote, audio_root="noisy")) == NOISY


def test_a_kaldi_folder(store, bucket):
    store.put(f"{bucket}/data/wav.scp", f"a ../noisy/a.wav\nb {bucket}/noisy/b.wav\n")
    store.put(f"{bucket}/data/segments", "a1 a 0.5 1\nb1 b 0 -1\n")
    store.put(f"{bucket}/data/utt2spk", "a1 ann\nb1 bob\n")
    for source in ("data", "data/wav.scp"):
        corpus = find_recordings(f"{bucket}/{source}", keep=["speaker", "path"])
        assert heard(corpus) == [("a1", noisy("a", FS // 2, FS)), ("b1", noisy("b"))]
        assert next(iter(corpus)).kept == ["ann", f"{bucket}/noisy/a.wav"]
    store.fault = failing(500, "HEAD", "segments")  # Uncut recordings must not be scored.
    with pytest.raises(OSError, match="segments: the request failed"):
        find_recordings(f"{bucket}/data/wav.scp")


def test_a_lhotse_list(store, bucket):
    sources = [("file", "noisy/a.wav"), ("url", f"{bucket}/noisy/b.wav")]
    lines = [
        {"id": key, "sampling_rate": FS, "sources": [{"type": t, "channels": [0], "source": s}]}
        for key, (t, s) in zip("ab", sources, strict=True)
    ]
    url = store.put(f"{bucket}/recordings.jsonl", "\n".join(map(json.dumps, lines)))
    assert heard(find_recordings(url)) == NOISY[:2]


@pytest.mark.parametrize("name", ["s.tar", "s.tar.gz", "s.zip", "s.parquet"])
def test_shards(store, bucket, name):
    sides = {
        side: [encode(pair(k)[i], "FLAC") for k in KEYS]
        for i, side in enumerate(["clean", "noisy"])
    }
    members = {f"{k}.{side}.flac": sides[side][i] for i, k in enumerate(KEYS) for side in sides}
    if name.endswith("parquet"):
        arrow = pytest.importorskip("pyarrow")
        pytest.importorskip("pyarrow.parquet").write_table(arrow.table({"id": KEYS, **sides}), name)
    elif name.endswith("zip"):
        save_zip(name, members)
    else:
        save_tar(name, members, "w:gz" if name.endswith("gz") else "w")
    url = store.put(f"{bucket}/shards/0{name}", Path(name).read_bytes())
    for source in (url, f"{bucket}/shards", store.web(url) + "?token=x"):
        assert outcomes(corpus := find_pairs(source)) == expected()
    store.fault = failing("cut", "GET", name)
    assert outcomes(corpus) == [(key, "unreadable") for key in KEYS]
    with pytest.raises(OSError, match="the request failed"):
        find_pairs(url)


def test_long_files_are_read_by_ranges(store, bucket):
    samples = np.random.default_rng(0).integers(-9999, 9999, 300 * FS, np.int16)
    content = encode(samples)
    store.put(f"{bucket}/long.wav", content)
    url = store.put(f"{bucket}/m.csv", "key,audio,start_s,end_s\nx,long.wav,200,202\n")
    assert heard(find_recordings(url)) == [("x", samples[200 * FS : 202 * FS].tobytes())]
    assert sum(downloads(store, "long.wav")) < len(content) / 20
    members = {"long.wav": content, "short.wav": encode(pair("a")[1])}
    for name in (save_tar("s.tar", members), save_zip("s.zip", members)):
        _, short = find_recordings(store.put(f"{bucket}/{name}", Path(name).read_bytes()))
        assert heard([short]) == [("short", noisy("a"))]
        assert sum(downloads(store, name)) < len(content) / 20
    assert heard(find_recordings(f"{bucket}/long.wav")) == [("long", samples.tobytes())]


def test_a_web_server_that_ignores_ranges(store, bucket, monkeypatch):
    monkeypatch.setattr(objects, "SMALLEST_RANGE", 2000)
    store.ranges = False
    assert heard(find_recordings(store.web(f"{bucket}/noisy/a.wav"))) == NOISY[:1]


@pytest.mark.parametrize("fault", ["cut", 500, 403, 404])
def test_a_failed_read_is_a_row_that_resume_repairs(store, bucket, fault):
    output = f"{bucket}/out.jsonl"

    def rows(**options):
        score_corpus(folders(bucket), output=output, **options)
        return [json.loads(line) for line in store.get(output).splitlines()]

    store.fault = failing(fault, "GET", "noisy/b.wav")
    first = rows()
    assert [row["status"] for row in first] == ["ok", "unreadable", "ok"]
    assert first[1]["reason"].startswith(f"{bucket}/noisy/b.wav: ")
    assert SECRET.encode() not in store.get(output) + store.get(f"{output}.run")
    store.fault, store.served = None, []
    assert [(row["key"], row["stoi"]) for row in rows(resume=True)] == expected()
    assert len(downloads(store, ".wav")) == 2
    store.fault = lambda _, target: 500 if ".wav" in target else None
    assert [(row["key"], row["stoi"]) for row in rows(resume=True)] == expected()


def test_resume_scores_a_replaced_object_again(store, bucket):
    score_corpus(corpus := folders(bucket), output="out.jsonl")
    store.put(f"{bucket}/noisy/a.wav", Path("clean/a.wav").read_bytes())
    score_corpus(corpus, output="out.jsonl", resume=True)
    assert json.loads(Path("out.jsonl").read_text().splitlines()[0])["stoi"] == pytest.approx(1)
    score_corpus(folders(bucket), output="out.jsonl", resume=True)


def test_an_object_that_changes_under_the_reader_fails(store, bucket, monkeypatch):
    corpus, url = folders(bucket), f"{bucket}/noisy/a.wav"
    store.put(url, store.get(url) * 2)
    assert outcomes(corpus)[0] == ("a", "unreadable")
    monkeypatch.setattr(objects, "SMALLEST_RANGE", 2000)
    corpus = find_recordings(url := f"{bucket}/noisy/b.wav")

    def replace(method, _):
        if method == "GET" and downloads(store, "b.wav"):
            store.put(url, Path("clean/b.wav").read_bytes())

    store.fault, store.served = replace, []
    assert heard(corpus) == [("b", "unreadable")]


def test_shards_merge_in_the_store(store, bucket):
    score_corpus(corpus := folders(bucket), output="whole.csv")
    for number in (1, 2):
        score_corpus(corpus, output=f"{bucket}/parts/{number}.csv", shard=(number, 2))
    assert run("merge", f"{bucket}/parts/*", "-o", f"{bucket}/all.csv").exit_code == 0
    merge_parts([f"{bucket}/parts/{{1..2}}.csv"], "all.csv")
    whole = Path("whole.csv").read_bytes()
    assert store.get(f"{bucket}/all.csv") == Path("all.csv").read_bytes() == whole
    store.put(f"{bucket}/parts/2.csv", "edited")
    with pytest.raises(InputError, match="has changed"):
        merge_parts([f"{bucket}/parts/*.csv"], "again.csv")


def test_other_commands_take_urls(store, bucket):
    scores = "key,stoi\n" + "".join(f"c{n},{n / 10}\n" for n in range(1, 9))
    words = "key,words_correct\n" + "".join(f"c{n},{n * n / 70:.2f}\n" for n in range(1, 9))
    tables = store.put(f"{bucket}/s.csv", scores), store.put(f"{bucket}/w.csv", words)
    assert run("evaluate", *tables, "-o", f"{bucket}/ranks.csv").exit_code == 0
    assert b"stoi" in store.get(f"{bucket}/ranks.csv")
    assert run("blind", f"{bucket}/noisy", "-o", f"{bucket}/blind.csv").exit_code == 0
    assert store.get(f"{bucket}/blind.csv").count(b",ok,") == 3
    mix = "mix", f"{bucket}/clean", "--noise", "white", "--snr", "0", "-o"
    assert run(*mix, "mixed").exit_code == 0
    assert "mix into a local folder" in run(*mix, f"{bucket}/mixed").output


def test_an_output_that_cannot_be_written(store, bucket):
    corpus, output = folders(bucket), f"{bucket}/out.csv"
    store.fault, store.served = failing(403, "PUT", ""), []
    with pytest.raises(OSError, match=r"out\.csv\.run: Permission denied"):
        score_corpus(corpus, output=output)
    assert not downloads(store, ".wav")
    store.fault = failing(500, "PUT", "out.csv?")
    with pytest.raises(OSError, match=r"out\.csv: the request failed"):
        score_corpus(corpus, output=output)
    store.fault, store.served = None, []
    assert not score_corpus(corpus, output=output, resume=True).failed
    assert not downloads(store, ".wav")
    with pytest.raises(InputError, match="cannot be written"):
        score_corpus(corpus, output=store.web(output))


def test_the_record_goes_up_during_a_run_and_a_rival_is_noticed(store, bucket, monkeypatch):
    monkeypatch.setattr(stored_journal, "UPLOAD_SECONDS", 0)
    monkeypatch.setattr(stored_journal, "_WORK_PER_UPLOAD", 0)
    record = f"{bucket}/out.csv.run"

    def rival(done, _):
        assert store.get(record).count(b"\n") == 1 + done
        store.put(record, "another run's")

    with pytest.raises(InputError, match="another run is writing"):
        score_corpus(folders(bucket), output=f"{bucket}/out.csv", progress=rival)
    assert store.get(record) == b"another run's"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM to catch")
def test_sigterm_uploads_the_record(store, bucket, here):
    write_manifest(here / "m.csv", 60)
    manifest, output = store.put(f"{bucket}/m.csv", Path("m.csv").read_bytes()), f"{bucket}/o.csv"
    reached, release = threading.Event(), threading.Event()

    def stall(*_):
        if len(downloads(store, ".wav")) >= 10:
            reached.set()
            release.wait(60)

    store.fault = lambda method, target: stall() if ".wav" in target else None
    with subprocess.Popen([*FASTSIMI, "score", manifest, "-o", output, "-j1"]) as process:
        assert reached.wait(300)
        process.terminate()
        assert process.wait(60) == -signal.SIGTERM
    release.set()
    assert store.get(output) is None
    assert store.get(f"{output}.run").count(b'"ok"') >= 1
    assert not score_corpus(find_pairs(manifest), output=output, resume=True).failed


def test_urls_from_elsewhere_need_leave(store, bucket):
    urls = [f"{bucket}/noisy/a.wav", store.web(f"{bucket}/noisy/a.wav")]
    lists = [save("m.csv", "key,audio", *(f"{n},{url}" for n, url in enumerate(urls)))]
    lists.append(save("wav.scp", *(f"{n} {url}" for n, url in enumerate(urls))))
    lists += [store.put(f"{store.bucket()}/{name}", Path(name).read_bytes()) for name in lists]
    for source in lists:
        store.served.clear()
        assert heard(find_recordings(source)) == [("0", "unreadable"), ("1", "unreadable")]
        assert not [one for one in store.served if bucket[4:] in one.target]
        assert heard(find_recordings(source, allow_urls=True)) == [(n, noisy("a")) for n in "01"]
    save("p.csv", "clean,degraded", f"clean/a.wav,{urls[0]}")
    assert "--allow-urls" in run("score", "p.csv", "-o", "out.csv").output
    assert run("score", "p.csv", "--allow-urls", "-o", "allowed.csv").exit_code == 0


def test_a_remote_list_reads_no_local_file(store, bucket, here):
    local = here / "noisy/a.wav"
    paths = [local, local.as_uri(), f"local://{local}", f"simplecache::{local.as_uri()}"]
    paths += [f"simplecache::{local}", "../noisy/a.wav", r"..\noisy\a.wav"]
    url = store.put(f"{store.bucket()}/m.csv", "\n".join(map(str, ["audio", *paths])))
    for root in (None, "clean"):
        corpus = find_recordings(url, allow_urls=True, audio_root=root)
        assert [status for _, status in heard(corpus)] == ["unreadable"] * len(paths)
    with pytest.raises(InputError, match="chained"):
        find_recordings(f"simplecache::{url}")


def test_paths_in_parquet_cells_follow_the_same_rules(store, bucket, here):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    paths = ["noisy/a.wav", store.web(f"{bucket}/noisy/b.wav"), str(here / "noisy/c.wav")]
    kind = arrow.struct({"bytes": arrow.binary(), "path": arrow.string()})
    audio = arrow.array([{"path": path} for path in paths], kind)
    parquet.write_table(arrow.table({"id": KEYS, "audio": audio}), "s.parquet")
    url = store.put(f"{bucket}/s.parquet", Path("s.parquet").read_bytes())
    assert heard(find_recordings(url)) == [NOISY[0], ("b", "unreadable"), ("c", "unreadable")]
    assert heard(find_recordings(url, allow_urls=True)) == [*NOISY[:2], ("c", "unreadable")]


def test_batches_and_streams(store, bucket):
    urls = [f"{bucket}/clean/a.wav"], [store.web(f"{bucket}/noisy/a.wav")]
    assert "`allow_urls=True`" in BatchScorer()(*urls)["reason"][0]
    assert not store.served
    assert BatchScorer(allow_urls=True)(*urls)["stoi"].tolist() == [stoi("a")]
    assert next(score_stream(zip(*urls, strict=True), allow_urls=True))["stoi"] == stoi("a")


def test_credentials_are_used_but_never_shown(store, bucket):
    def signed(name, token="hush1"):
        return store.web(f"{bucket}/{name}").replace("://", "://me:hush@") + f"?t={token}"

    def manifest(token):
        names = ["noisy/a.wav", "noisy/missing.wav", "noisy/b.wav"]
        lines = (f"clean/a.wav,{signed(name, token)},https://127.0.0.1/w?v=7" for name in names)
        return save("m.csv", "clean,degraded,link", *lines)

    store.fault = lambda _, target: (
        500 if "b.wav" in target else 403 if "hush" not in target else None
    )
    options = "--keep", "*,path", "-o", "out.csv", "--resume", "--by", "degraded"
    said = run("score", manifest("hush1"), "--allow-urls", *options).output
    # Signatures expire, and new ones are no other inputs.
    assert run("score", manifest("hush2"), "--allow-urls", *options).exit_code == 1
    table = Path("out.csv").read_text()
    assert all(part in table for part in (",ok,", "No such file", "HTTP 500", "w?v=7"))
    said += table + Path("out.csv.run").read_text()
    for arguments in (
        ["m.csv", "--keep", "*"],
        ["clean/a.wav", signed("noisy/a.wav"), "--keep", "path"],
        ["clean/a.wav", signed("noisy/b.wav")],
        [signed("missing.csv")],
        [signed("noisy/a.wav")],
        ["m.csv", "--mapping", signed("m.json")],
        ["m.csv", "-o", signed("out.csv")],
        ["a", "b", signed("c")],
    ):
        result = run("score", "-o", "more.csv", "--overwrite", *arguments)
        assert result.output
        said += result.output + Path("more.csv").read_text()
    with pytest.raises(OSError, match="HTTP 500") as failure:
        find_recordings(signed("noisy/b.wav"))
    said += "".join(traceback.format_exception(failure.value))
    assert "hush" not in said


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("s3://id:se/cr+et@b/a.wav: gone", "s3://b/a.wav: gone"),
        ("'https://h/a b.wav?sig=x%3D&e=1', line 2", "'https://h/a b.wav', line 2"),
        ("http://me:p@ss@h:80/a.wav?token", "http://h:80/a.wav"),
        ("http://h:80/a@1.wav and s3://b/?.wav", "http://h:80/a@1.wav and s3://b/?.wav"),
    ],
)
def test_redaction(text, shown):
    assert redacted(text) == shown


def test_file_and_memory_urls(here):
    sources = [(here / side).as_uri() for side in ("clean", "noisy")]
    score_corpus(find_pairs(*sources), output=(here / "out.csv").as_uri())
    memory, root = pytest.importorskip("fsspec").filesystem("memory"), f"memory://{here.name}"
    for side in ("clean", "noisy"):
        memory.put(f"{here / side}/*.wav", f"{root}/{side}/")
    score_corpus(folders(root), output=f"{root}/out.csv")
    assert memory.cat(f"{root}/out.csv") == Path("out.csv").read_bytes()
    assert [row["status"] for row in rows_of(find_pairs(*sources))] == ["ok"] * 3


def test_a_missing_package_is_named(monkeypatch):
    pytest.importorskip("fsspec")
    with pytest.raises(InputError, match="knows no protocol 'nope'"):
        find_recordings("nope://b/a.wav")
    monkeypatch.setitem(sys.modules, "fsspec", None)
    with pytest.raises(InputError, match=r"pip install 'fastsimi\[storage\]'"):
        find_recordings("memory://b/a.wav")


def test_local_runs_do_not_import_fsspec():
    code = (
        "import sys, fastsimi.cli, fastsimi.corpus as c; c.find_pairs('clean', 'noisy');"
        "assert 'fsspec' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
