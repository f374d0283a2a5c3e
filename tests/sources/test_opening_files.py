"""From the bytes on disk to lines of text, and back to compressed bytes."""

import gzip
import random
import threading

import pytest
import zstandard

from kernelgraph.catalog.common.errors import Invalid, LimitExceeded
from kernelgraph.cli.publishing.output_file import compressing
from kernelgraph.sources.files.files import File
from kernelgraph.sources.files.limits import FileLimits

DATA = "é,1\n😀,2\n".encode()
LINES = ["é,1", "😀,2"]
PACKERS = {"gzip": gzip.compress, "zstd": zstandard.ZstdCompressor(write_checksum=True).compress}
each_packer = pytest.mark.parametrize("pack", PACKERS.values(), ids=PACKERS)


@pytest.fixture
def file(tmp_path):
    def file(content, name="input", **limits):
        (tmp_path / name).write_bytes(content)
        return File(name, tmp_path / name, FileLimits(**limits))

    return file


def lines(file):
    return [line for _, line in file.lines()]


@pytest.mark.parametrize("name", ["a.gz", "a.zst", "a.xz", "a.csv"])
def test_compression_is_known_by_content_and_not_by_suffix(file, name):
    for pack in (bytes, *PACKERS.values()):
        assert lines(file(pack(DATA), name)) == LINES


@each_packer
def test_every_part_of_a_concatenated_file_is_read(file, pack):
    data = DATA.decode().encode("utf-16")
    assert lines(file(pack(data[:1]) + pack(b"") + pack(data[1:]))) == LINES


@each_packer
def test_a_cut_off_file_is_refused(file, pack):
    with pytest.raises(Invalid, match="is cut off"):
        lines(file(pack(DATA)[:-2]))


@each_packer
def test_a_small_damaged_file_gives_no_line(file, pack):
    packed = pack(DATA * 2000)
    with pytest.raises(Invalid, match="is damaged"):
        next(file(packed[:-1] + bytes([packed[-1] ^ 1])).lines())


def test_gzip_whose_body_is_noise_is_refused(file):
    with pytest.raises(Invalid, match="is damaged"):
        lines(file(gzip.compress(DATA)[:10] + b"\xff" * 99))


def test_a_small_file_in_a_wrong_encoding_gives_no_line(file):
    with pytest.raises(Invalid, match="is not UTF-8"):
        next(file(b"a,1\n" * 10_000 + "é".encode("latin-1") + b",2\n").lines())


@each_packer
@pytest.mark.parametrize(
    ("limit", "setting"), [("line_bytes", "MAX_LINE_BYTES"), ("file_bytes", "MAX_FILE_BYTES")]
)
def test_a_file_that_swells_is_stopped_at_a_limit(file, pack, limit, setting):
    with pytest.raises(LimitExceeded, match=setting):
        lines(file(pack(b"x" * 10**6) * 1000, **{limit: 10**5}))


@pytest.mark.parametrize("end", [b"", b"\n", b"\r\n"])
def test_a_line_may_be_exactly_as_long_as_the_limit(file, end):
    assert lines(file(b"12345" + end, line_bytes=5)) == ["12345"]
    with pytest.raises(LimitExceeded):
        lines(file(b"123456" + end, line_bytes=5))


def test_only_cr_and_lf_end_a_line(file):
    assert lines(file("a\u2028b\x0cc\rd".encode())) == ["a\u2028b\x0cc", "d"]


@each_packer
def test_progress_is_in_compressed_bytes_and_no_thread_is_started(file, pack):
    packed = pack(random.Random(1).randbytes(2_000_000).hex("\n", 500).encode())
    large, threads = file(packed), set(threading.enumerate())
    reading = large.lines()
    next(reading)
    assert 0 < large.bytes_read < len(packed) / 2
    assert set(threading.enumerate()) <= threads
    list(reading)
    assert large.bytes_read == len(packed)


@pytest.mark.parametrize(
    ("suffix", "unpack"),
    [
        (".zst", lambda data: zstandard.decompress(data, 100)),
        (".gz", gzip.decompress),
        (".jsonl", bytes),
    ],
)
def test_an_export_is_compressed_as_its_suffix_says(tmp_path, suffix, unpack):
    path = tmp_path / "unfinished.part"
    with path.open("wb") as raw, compressing(raw, suffix) as stream:
        stream.write(DATA)
    assert unpack(path.read_bytes()) == DATA
    if suffix == ".zst":
        assert zstandard.get_frame_parameters(path.read_bytes()).has_checksum
