"""How a file's bytes become cells: compression, encodings, JSON documents and quotes."""

import bz2
import csv
import gzip
import io
import json
import lzma
import random
import zipfile

import pyarrow
import pytest

import dq_lib
from dq_lib.engines.files import text
from tests.engines.files.reading import TABLE, WANT, advice, saved, table, workbook


def zipped(*members):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members:
            archive.writestr(name, content)
    return data.getvalue()


PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: pyarrow.compress(data, "zstd", asbytes=True),
    "lz4": lambda data: pyarrow.compress(data, "lz4", asbytes=True),
    "zip": lambda data: zipped(("out/", ""), ("out/export", data), ("__MACOSX/out/._export", "x")),
}


@pytest.mark.parametrize("ending", PACKERS)
def test_compressed_files(tmp_path, ending):
    pack = PACKERS[ending]
    saved(tmp_path, pack(TABLE.encode("utf-16")), f"d/t.csv.{ending}")
    assert table(tmp_path / "d") == table(saved(tmp_path, pack(TABLE.encode()), "no-ending")) == WANT
    assert table(saved(tmp_path, pack(b'{"n": 1}\n'), f"t.jsonl.{ending}")) == {"n": [1]}
    whole = pack("".join(f"{n},x\n" for n in range(20_000)).encode())
    with pytest.raises(dq_lib.DqError, match=f"Cannot unpack cut.csv.{ending}"):
        table(saved(tmp_path, whole[: len(whole) // 2], f"cut.csv.{ending}"))


def test_a_zip_archive_names_the_format(tmp_path):
    book = workbook(tmp_path, [["n"], [1]]).read_bytes()
    for member in (("a.json", '[{"n": 1}]'), ("a.xlsx", book)):
        assert table(saved(tmp_path, zipped(member), "t.zip")) == {"n": [1]}
    with pytest.raises(dq_lib.DqError, match=r"2 files \(a.csv, b.csv\)"):
        table(saved(tmp_path, zipped(("a.csv", TABLE), ("b.csv", TABLE)), "t.zip"))
    path = saved(tmp_path, book, "t.csv")
    assert table(path, **advice(path)[0]) == {"n": [1]}


def test_json_documents(tmp_path):
    records = [{"id": 1, "name": "a"}, {"id": 2, "name": "b"}]
    for content in (json.dumps(records), "\n " + json.dumps(records, indent=2)):
        assert table(saved(tmp_path, content.encode("utf-16"), "t.json")) == WANT
    for content, message in (("[]", "no records"), ("[[1]]", "item 1"), ('[{"a": 1},\n{"a"', "line 2"), ('{\n"data": []}', "spans several lines")):  # fmt: skip
        with pytest.raises(dq_lib.DqError, match=message):
            table(saved(tmp_path, content, "t.json"))
    path = saved(tmp_path, json.dumps({"count": 2, "data": records}), "t.json")
    assert table(path, **advice(path)[0])["count"] == [2]


@pytest.mark.parametrize(
    ("encoding", "cities"),
    [
        ("cp1250", "Łódź Kraków Gdańsk"),
        ("cp1251", "Москва Казань Пермь"),
        ("cp1252", "Zürich Genève Tromsø"),
        ("cp1252", "£5 ½ ¥500 ¼ 20°"),
        ("cp1253", "Αθήνα Πάτρα Λάρισα"),
        ("cp1254", "İstanbul Muğla Eskişehir"),
        ("cp932", "東京 さいたま 名古屋"),
        ("gbk", "北京 上海 广州"),
        ("cp949", "서울 부산 인천"),
        ("utf-32", "東京 Köln Αθήνα"),
    ],
)
def test_encodings(tmp_path, encoding, cities):
    content = "id;city\n" + "".join(f"1;{city}\n" for city in cities.split())
    assert table(saved(tmp_path, content.encode(encoding)))["city"] == cities.split()


@pytest.mark.parametrize("cells", [["m³"], ["µg"], ["Muñoz", "Peña"], ["città"]])
def test_a_few_signs_are_read_rightly_or_asked_about(tmp_path, cells):
    path = saved(tmp_path, ("id,v\n" + "".join(f"1,{cell}\n" for cell in cells)).encode("cp1252"))
    try:
        found = table(path, {"v": "text"})
    except dq_lib.DqError as error:
        assert "its encoding is in doubt" in str(error)
        found = table(path, {"v": "text"}, encoding="cp1252")
    assert found["v"] == cells


@pytest.mark.parametrize("line", [2, 4])
def test_a_stray_byte_in_utf8_is_named(tmp_path, line):
    lines = [b"city", "Köln".encode(), "Zürich".encode()]
    lines.insert(line - 1, b"caf\xe9")
    with pytest.raises(dq_lib.DqError, match=f"line {line} is not UTF-8"):
        table(saved(tmp_path, b"\n".join([*lines, b""])))


def test_a_checks_file_is_utf8(tmp_path):
    data, checks = saved(tmp_path, "a\nSüd\n"), "checks:\n  - {kind: in_set, column: a, values: [Süd]}"
    assert dq_lib.check(data, saved(tmp_path, checks.encode("utf-8-sig"), "c.yml")).status == "pass"
    run = dq_lib.check(data, saved(tmp_path, checks.encode("cp1252"), "c.yml"))
    assert run.exit_code == 2 and "c.yml:2: The file is not UTF-8" in run[0].message


@pytest.mark.parametrize("seed", range(20))
def test_the_cells_are_those_that_pythons_parser_finds(tmp_path, monkeypatch, seed):
    chance = random.Random(seed)
    monkeypatch.setattr(text, "CHUNK", chance.choice([1, 30]))
    separator, out = chance.choice(",;\t§"), io.StringIO()
    for _ in range(30):
        cells = ["".join(chance.choices('x ,;§"\r\n\\é', k=chance.randrange(4))) for _ in range(chance.randrange(4))]
        quoting = chance.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
        csv.writer(out, delimiter=separator, quoting=quoting).writerow(cells)
        out.write(chance.choice(["", "", "\n", "\r"]))
    rows = csv.reader(io.StringIO(out.getvalue(), newline=""), delimiter=separator)
    want = [tuple(cell or None for cell in [*row, "", ""][:3]) for row in rows if "".join(row).strip()]
    path = saved(tmp_path, separator.join("abc") + "\n" + out.getvalue())
    found = table(path, dict.fromkeys("abc", "text"), separator=separator, header=1, footer=0, encoding="utf-8")
    assert list(zip(*found.values(), strict=True)) == want


@pytest.mark.parametrize("seed", range(20))
def test_one_odd_line_among_plain_ones_is_read_as_pythons_parser_does(tmp_path, monkeypatch, seed):
    chance = random.Random(seed)
    monkeypatch.setattr(text, "CHUNK", chance.choice([1, 30]))
    newline = chance.choice(["\n", "\r\n"])
    lines = [f'{n},"a,""{n}"{newline}' for n in range(12)]
    lines[chance.randrange(12)] = chance.choice(["x,y\r", "x,y\n", "x,y\r\n", "x\ry\n", 'x,"y\r\nz"\r\n', 'x,"y\nz"\n'])
    content = f'"a",b{newline}{"".join(lines)}'.removesuffix(chance.choice(["", newline]))
    want = [(*row, None)[:2] for row in csv.reader(io.StringIO(content, newline=""))]
    found = table(saved(tmp_path, chance.choice(["", "\ufeff"]) + content), {"a": "text"}, header=1, footer=0)
    assert [tuple(found), *zip(*found.values(), strict=True)] == want


def test_a_quote_needs_no_space_before_it_where_other_cells_have_one(tmp_path):
    assert table(saved(tmp_path, 'id, name, n\n1,"a, b", \n2, c, 3\n')) == {
        "id": [1, 2],
        "name": ["a, b", "c"],
        "n": [None, 3],
    }
    assert table(saved(tmp_path, '"id","name"\n1," a"\n2, \n'))["name"] == [" a", " "]


@pytest.mark.parametrize("gap", ["", " "])
def test_spaces_inside_quotes_are_kept_where_those_after_separators_are_not(tmp_path, gap):
    content = f'id, a, b\n1,{gap}" x",{gap}"  "\n2,{gap}"y",{gap}" z\n "\n3, u, v\n4, w, w\n'
    names, *rows = csv.reader(io.StringIO(content), skipinitialspace=True)
    assert table(saved(tmp_path, content), {"id": "text"}) == {
        name: [row[at] for row in rows] for at, name in enumerate(names)
    }
