"""What a label file may say beside its labels, and what it must not be taken to say."""

import numpy as np
import pandas as pd
import pytest

import pmt
from pmt.errors import InputError
from tests.data.samples import read_text, written

LABELS = pd.DataFrame({"id": range(6), "label": list("ababab")})


def series(**columns):
    repeated = {name: np.repeat(values, 10) for name, values in {"id": range(6), **columns}.items()}
    return pd.DataFrame(repeated | {"time": np.tile(range(10), 6), "x": np.sin(np.arange(60))})


@pytest.mark.parametrize("more", [{"annotator_id": [1, 2, 3] * 2}, {"code_id": [1, 2, 3] * 2, "label": list("abcabc")}])
def test_an_id_of_the_labeller_or_the_label_is_no_subject(more):
    assert pmt.read(series(), labels=LABELS.assign(**more)).groups == {}


def test_an_id_that_cuts_across_the_labels_is_a_subject():
    labels = LABELS.assign(label=np.arange(6) / 2, cell_id=list("xxyyzz"))
    assert pmt.read(series(), labels=labels).groups["subject"].tolist() == list("xxyyzz")


def test_a_total_in_any_cell_is_refused_if_it_adds_up(tmp_path):
    rows = "id,month,sales\nA,Jan-24,10\nA,Feb-24,15\nA,Mar-24,20\nA,Total,45\n"
    with pytest.raises(InputError, match="row of totals"):
        read_text(tmp_path, rows)


def test_subjects_add_up_over_files_and_leave_the_datas_own_alone():
    labels = LABELS.assign(site=[1, 1, 2, 2, 3, 3])
    for data in (
        pmt.read(series(), labels=[labels[:3], labels[3:]], group="site"),
        pmt.read(series(site=labels.site), labels=labels[:2], group="site"),
    ):
        assert data.groups["subject"].tolist() == list("112233") and data.channels == ["x"]
    assert pmt.read(series(), labels=labels.rename(columns={"site": "subject"}), group="none").groups == {}


@pytest.mark.parametrize("codes", [["AAbb", "AaBb", "aabb"], ["CM7", "Cm7", "G7"], ["10 mW", "10 MW", "total"]])
def test_codes_keep_their_case(codes):
    assert pmt.read(series(label=codes * 2)).y.tolist() == codes * 2


def test_folders_in_two_cases_are_one_class(tmp_path):
    for name in ("train/Idle/a.csv", "train/Run/b.csv", "test/idle/c.csv"):
        written(tmp_path, "x\n1\n2\n3\n", name)
    assert len(set(pmt.read(tmp_path).y)) == 2


def test_a_spreadsheets_spelling_does_not_make_a_guess_a_label(tmp_path):
    text = "id,label,confidence,source,p_01,p_True\n0,1,.9,model,.9,.1\n1,TRUE,.9,model,.1,.9\n2,1,.9,model,.1,.9\n"
    assert pmt.read(series(), labels=written(tmp_path, text)).labelled.tolist() == [False, False, True] + [False] * 3


def test_old_sample_numbers_do_not_overrule_edited_times():
    recording = pd.DataFrame({"time": pd.date_range("2024-03-01 10:00", periods=900, freq="s"), "x": range(900)})

    def stretch(start, end):
        times = {"start": [f"2024-03-01 {start}"], "end": f"2024-03-01 {end}"}
        labels = pd.DataFrame(times | {"label": "a", "start_sample": 272, "end_sample": 400})
        return pmt.read(recording, labels=labels).windows.source.stretches.loc[0, ["start", "end"]].tolist()

    assert stretch("10:04", "10:06") == [272, 400] and stretch("10:05", "10:07") == [300, 420]
    with pytest.raises(InputError, match="lost their seconds"):
        stretch("10:04", "10:10")


@pytest.mark.parametrize(
    ("head", "channels"),
    [
        ("time,Accel,,\n,x,y,label", ["Accel x", "Accel y"]),
        (",Accel,,\ntime,x,y,label", ["x", "y"]),
        ("Rate,10\n,x,y,label", ["x", "y"]),
    ],
)
def test_a_row_above_the_names_hides_no_label(tmp_path, head, channels):
    rows = "".join(f"\n{at / 10},{np.sin(at)},{np.cos(at)},{at // 100}" for at in range(200))
    data = read_text(tmp_path, head + rows)
    assert data.channels == channels and set(data.y) == {"0", "1", None}


def test_a_setpoint_under_a_merged_name_is_a_channel(tmp_path):
    rows = "".join(f"\n{np.sin(at)},{np.cos(at)},{at % 7},{at % 5},{at % 3}" for at in range(200))
    data = read_text(tmp_path, "Load,Heat,,Flow,\n,actual,target,in,out" + rows)
    assert data.channels == ["Load", "Heat actual", "Heat target", "Flow in", "Flow out"]
