"""Tables as people save them."""

import gzip
import io
import re
import zipfile

import numpy as np
import pandas as pd
import pytest

import pmt
from pmt.errors import InputError
from tests.data.samples import CLEAN, assert_is_clean, read_text, written

HEAD, *ROWS = CLEAN.splitlines()
FRAME = pd.read_csv(io.StringIO(CLEAN), dtype={"id": str, "label": str}, keep_default_na=False, parse_dates=["time"])
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def dates(spelling):
    return FRAME.to_csv(index=False, date_format=spelling)


SPELLINGS = {
    "clean": CLEAN,
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "semicolons with decimal commas": GERMAN,
    "thousands points": GERMAN.replace("-1000", "-1.000"),
    "thousands commas": CLEAN.replace("-1000.25", '"-1,000.25"'),
    "typographic minus": CLEAN.replace("-1000", "−1000"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "title": "Logger export, site 3\n\n" + CLEAN,
    "padded title and details": "Export,,,,\nSubject,7,,,\n,,,,\n" + CLEAN,
    "units": "\n".join([HEAD, ",,m/s2,V,", *ROWS]),
    "empty rows": "\n".join([HEAD, *ROWS[:2], "", "  ", ",,,,", *ROWS[2:], ",,,,"]),
    "rows that stop before an empty label": CLEAN.replace(",\n", "\n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "saved index": FRAME.to_csv(),
    "row names from R": FRAME.to_csv(index_label=False),
    "unsorted rows": FRAME.sample(frac=1, random_state=0).to_csv(),
    "other letter case": "\n".join([HEAD.upper(), *ROWS]),
    "decomposed accent": CLEAN.replace("ü", "u\u0308", 1),
    "label on one row only": CLEAN.replace("20,Küche", "20,").replace("30,Küche", "30,"),
    "remarks": FRAME.assign(remark="checked").to_csv(index=False),
    "the label again as a code": FRAME.assign(class_id=[1] * 3 + [2] * 6).to_csv(index=False),
    "day first": dates("%d/%m/%Y %H:%M:%S"),
    "month first": dates("%m/%d/%y %I:%M:%S %p"),
    "dots": dates("%d.%m.%Y %H:%M:%S"),
    "month names": dates("%d %b %Y %H:%M:%S"),
    "offset": dates("%Y-%m-%dT%H:%M:%S+01:00"),
    "date and time apart": dates("%Y-%m-%d|%H:%M:%S").replace("|", ",").replace("time", "date,time"),
    "Unix milliseconds": FRAME.assign(time=FRAME.time.dt.as_unit("ms").astype("int64")).to_csv(index=False),
    "variable and value": FRAME.melt(["id", "time", "label"]).sample(frac=1, random_state=0).to_csv(index=False),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_file_as_people_save_it_reads_like_the_clean_one(tmp_path, spelling):
    data = read_text(tmp_path, SPELLINGS[spelling])
    assert_is_clean(data)
    assert data.rate == 1
    assert str(data.timeline.starts[0]).startswith("2024-01-31 13:00:00")


def test_other_containers_hold_the_same_table(tmp_path):
    FRAME.to_parquet(tmp_path / "a.parquet")
    FRAME.to_excel(tmp_path / "a.xlsx", startrow=2, index=False)
    written(tmp_path, gzip.compress(GERMAN.encode()), "a.CSV.GZ")
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.csv", CLEAN)
    for source in [*tmp_path.iterdir(), FRAME, FRAME.set_index(["id", "time"])]:
        assert_is_clean(pmt.read(source))


def test_reading_leaves_the_callers_frame_alone():
    frame = FRAME.copy()
    pmt.read(frame).X[:] = 0
    pd.testing.assert_frame_equal(frame, FRAME)


def test_options_name_unusual_columns(tmp_path):
    text = "\n".join(["Probe,Wann,x,y,Befund", *ROWS])
    assert_is_clean(read_text(tmp_path, text, id="probe", time="wann", label="befund"))
    assert read_text(tmp_path, CLEAN, channels="y").channels == ["y"]
    assert read_text(tmp_path, CLEAN, ignore=["Y"]).channels == ["x"]


def test_values_on_a_large_offset_keep_their_digits(tmp_path):
    assert read_text(tmp_path, "id,x\na,1000000000.001\na,1000000000.002\n").X.tolist() == [
        [[1e9 + 0.001, 1e9 + 0.002]]
    ]


def test_ids_come_in_natural_order_and_lengths_may_differ(tmp_path):
    data = read_text(tmp_path, "id,x\ns10,1\ns2,2\ns10,3\ns2,4\ns2,5\n")
    assert data.ids.tolist() == ["s2", "s10"]
    assert [series.tolist() for series in data.X] == [[[2, 4, 5]], [[1, 3]]]


def test_trials_of_different_subjects_are_different_series(tmp_path):
    data = read_text(tmp_path, "subject,trial,x\nann,1,1\nann,1,2\nbob,1,3\nbob,1,4\n")
    assert data.ids.tolist() == ["ann/1", "bob/1"]
    data = read_text(tmp_path, "subject,id,x\nann,b,1\nann,b,2\nbob,a,3\nbob,a,4\n")
    assert (data.ids.tolist(), data.groups["subject"].tolist()) == (["a", "b"], ["bob", "ann"])
    assert data.X.tolist() == [[[3, 4]], [[1, 2]]]


def test_a_split_column_marks_the_test_part(tmp_path):
    assert read_text(tmp_path, "id,split,x\na,test,1\na,test,2\nb,train,3\nb,train,4\n").is_test.tolist() == [
        True,
        False,
    ]


@pytest.mark.parametrize(
    "text",
    [
        "id,label,0,1,2\n007,a,1,2,3\n8,,4,5,\n",
        ",id,t2,t0,t1,label\n0,8,,4,5,\n1,007,3,1,2,a\n",
        "id;class;age;v1;v2;v3\n007;a;31;1,0;2;3\n8;;45;4;5;NaN\n",
        "id,label,2024-01-01,2024-02-01,2024-03-01\n007,a,1,2,3\n8,,4,5\n",
    ],
)
def test_a_wide_table_has_one_series_a_row(tmp_path, text):
    data = read_text(tmp_path, text)
    np.testing.assert_array_equal(data.X, [[[1, 2, 3]], [[4, 5, np.nan]]])
    assert (data.ids.tolist(), data.y.tolist()) == (["007", "8"], ["a", None])


@pytest.mark.parametrize("text", ["id,x_0,x_1,y_0,y_1\na,1,2,3,4\n", "id,channel,0,1\na,y,3,4\na,x,1,2\n"])
def test_a_wide_table_may_have_several_channels(tmp_path, text):
    data = read_text(tmp_path, text)
    assert (data.channels, data.X.tolist()) == (["x", "y"], [[[1, 2], [3, 4]]])


@pytest.mark.parametrize("place", [0, 10])
def test_the_label_of_a_table_without_a_header_is_not_a_sample(tmp_path, place):
    X, y = np.random.default_rng(0).normal(size=(6, 10)), [1, -1] * 3
    np.savetxt(tmp_path / "a.txt", np.insert(X, place, y, axis=1))
    data = pmt.read(tmp_path / "a.txt")
    np.testing.assert_array_equal(data.X[:, 0], X)
    assert data.y.astype(float).tolist() == y


def test_numbered_sensors_are_channels_and_a_row_counter_is_no_id():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(64, 8))).add_prefix("ch")
    for table in (frame, frame.assign(id=range(64), time=np.arange(64) / 10)):
        assert pmt.read(table, window=16).X.shape == (7, 8, 16)


@pytest.mark.parametrize(
    ("text", "message", "options"),
    [
        (CLEAN.replace("5.5", "ERR"), "row 6: column 'x' holds 'ERR'.*--missing 'ERR'", {"missing": "err"}),
        (CLEAN.replace("5.5", "inf"), "row 6: column 'x' holds 'inf'", {"missing": "inf"}),
        (re.sub(r"\.5,", ".5 kg,", CLEAN), "row 2: column 'x' holds '1.5 kg'.*--ignore", {"ignore": "x"}),
        (
            CLEAN.replace("50,-1", "50,2"),
            r"'NA' has two labels: '-1' \(data.csv, row 5.*--layout",
            {"layout": "recording"},
        ),
        (CLEAN.replace(":01,5.5", ":00,5.5"), "row 6 repeats the time .* row 5.*--repeats", {"repeats": "mean"}),
        (dates("%d/%m/%Y %X").replace("31/", "03/"), "row 2: '03/01/2024.*--date-order", {"date_order": "dmy"}),
        ('id,x\na,"1,234"\na,"2,345"\n', "row 2.*decimals or thousands.*--decimal", {"decimal": "."}),
        (CLEAN.encode("cp1252"), "not UTF-8.*--encoding cp1252", {"encoding": "cp1252"}),
        (CLEAN.encode("utf-16"), "--encoding utf-16", {"encoding": "utf-16"}),
        ("id,x,y,z\n1,1,2,3\n2,4,5,6\n", "--layout wide", {"layout": "wide"}),
        (FRAME.assign(target=1).to_csv(), "'label', 'target'.*--label", {"label": "label"}),
    ],
)
def test_an_ambiguous_file_is_refused_with_the_option_that_settles_it(tmp_path, text, message, options):
    with pytest.raises(InputError, match=message):
        read_text(tmp_path, text)
    assert len(read_text(tmp_path, text, **options))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows of data"),
        (HEAD, "no rows of data"),
        ("a,b\nx,y\nz,w\n", "no column of numbers"),
        ("id,x,x\na,1,2\n", "two columns named 'x'"),
        (CLEAN.replace("Küche\n", "Küche,oben\n", 1), "row 2 has more than the 5 fields"),
        (CLEAN + ",2024-02-02 13:00:03,1,2,", "row 11: column 'id' is empty"),
        (CLEAN + "Total,,1,2,", "row 11 looks like a row of totals"),
        ("note,x\n,1\n,2\nTotal:,3\n", "row 4 looks like a row of totals"),
        ("id,0,1,2\na,1,2,3\nTotal,1,2,3\n", "row 3 looks like a row of totals"),
        ("id,0,1,2\na,1,2,3\nb,,,\nc,4,5,6\n", "'b' of data.csv has no values"),
    ],
)
def test_a_broken_file_is_refused_by_row(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_text(tmp_path, text)


def test_text_far_down_a_column_is_found(tmp_path):
    with pytest.raises(InputError, match="row 5003: column 'x' holds 'oops'"):
        read_text(tmp_path, "t,x\n" + "".join(f"{t},1.5\n" for t in range(5000)) + "\n5000,oops\n")


def test_a_sentinel_number_can_mean_missing(tmp_path):
    assert np.isnan(read_text(tmp_path, CLEAN, missing="-1000.25").X).sum() == 1


@pytest.mark.parametrize(
    "name", ["a.parquet", "a.xlsx", "a.npz", "a.npy", "a.wav", "a.csv.gz", "a.zip", "a.ts", "a.pdf"]
)
def test_a_damaged_file_is_refused_by_name(tmp_path, name):
    with pytest.raises(InputError, match=name):
        read_text(tmp_path, b"neither this format nor any other", name)


def test_a_workbook_with_two_tables_needs_a_sheet(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        FRAME.head(3).to_excel(book, sheet_name="Old")
        FRAME.to_excel(book, sheet_name="New")
    with pytest.raises(InputError, match=r"'Old', 'New'.*--sheet"):
        pmt.read(tmp_path / "a.xlsx")
    assert_is_clean(pmt.read(tmp_path / "a.xlsx", sheet="new"))


def test_a_workbook_may_hold_settings_and_labels_beside_data_typed_as_text(tmp_path):
    table = pd.DataFrame({"id": np.repeat(["a", "b"], 30), "x": np.arange(60).astype(str)})
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"code": [1, 2], "meaning": ["on", "off"]}).to_excel(book, sheet_name="Legend", index=False)
        table.to_excel(book, sheet_name="Log", index=False)
        pd.DataFrame({"id": ["a", "b"], "label": ["on", "off"]}).to_excel(book, sheet_name="Notes", index=False)
    data = pmt.read(tmp_path / "a.xlsx", labels=tmp_path / "a.xlsx")
    assert (data.X.ravel().tolist(), data.y.tolist()) == (list(range(60)), ["on", "off"])
    assert "'Log' is read" in data.notes[0] and "'Notes' is read" in data.notes[1]


@pytest.mark.parametrize(
    ("header", "channels"),
    [
        ("time,Acc,,Heat\n,x,y,°C", ["Acc x", "Acc y", "Heat"]),
        ("time,Acc,,\n,x,y,z", ["Acc x", "Acc y", "Acc z"]),
        (",Acc,,Gyro\ntime,x,y,x", ["Acc x", "Acc y", "Gyro"]),
        (",Acc,,\ntime,x,y,z", ["x", "y", "z"]),
    ],
)
def test_a_name_merged_over_several_columns_names_each(tmp_path, header, channels):
    data = read_text(tmp_path, header + "".join(f"\n{at},1.5,2.5,3.5" for at in range(40)))
    assert (data.channels, data.windows.source.X[0][:, 0].tolist()) == (channels, [1.5, 2.5, 3.5])


def test_input_past_a_limit_is_refused():
    with pytest.raises(InputError, match="1,001 channels; the limit is 1,000"):
        pmt.read(np.zeros((2, 1001, 3)))
    with pytest.raises(InputError, match=r"100,001 samples; the limit is 100,000.*--window"):
        pmt.read(np.zeros((2, 100_001)))
    with pytest.raises(InputError, match=r"gaps in time filled.*row 4"):
        pmt.read(pd.DataFrame({"time": [0, 1, 2, 10**15], "x": 1.0}))


@pytest.mark.parametrize(
    ("text", "ids", "channels", "y"),
    [
        (
            "date,store,sales\n2024-01-01,A,1\n2024-01-02,A,2\n2024-01-01,B,3\n2024-01-02,B,4",
            "AB",
            ["sales"],
            [None] * 2,
        ),
        ("id,time,kind,value\nA,0,p,1\nA,1,p,2\nA,0,q,3\nA,1,q,4", "A", ["p", "q"], [None]),
        ("sensor,t,value,label\nA,0,1,u\nA,1,2,u\nB,0,3,v\nB,1,4,v", "AB", ["value"], ["u", "v"]),
        ("id,x,y\nA,1,0\nA,2,0\nB,3,1\nB,4,1", "AB", ["x"], ["0", "1"]),
        ("store,class,Jan,Feb\nA,u,1,2\nB,v,3,4", "AB", ["0"], ["u", "v"]),
    ],
)
def test_contents_settle_what_names_do_not(tmp_path, text, ids, channels, y):
    data = read_text(tmp_path, text)
    assert (data.ids.tolist(), data.channels, data.y.tolist()) == (list(ids), channels, y)
    assert data.X.ravel().tolist() == [1, 2, 3, 4]


def test_a_remark_does_not_hide_a_repeated_time():
    table = pd.DataFrame({"time": [0, 1, 2, 2, 3], "x": 1.0, "remark": ["ok", "ok", "ok", "again", "ok"]})
    with pytest.raises(InputError, match="--repeats"):
        pmt.read(table)
