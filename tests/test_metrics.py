"""The scores against their definitions and the official benchmark, and `farcut evaluate`."""

import json
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import scipy.io
import scipy.optimize
import scipy.stats
import sklearn.metrics

import farcut
from farcut import FarcutError
from farcut.metrics import error, f_rc, pooled, pri, score
from scenes import COLOURS, paint, shapes


@pytest.mark.parametrize("seed", range(40))
def test_scores_match_a_dense_table(seed):
    rng = np.random.default_rng(seed)
    ours, theirs = (rng.integers(rng.integers(1, 40), size=(12, 25)) for _ in range(2))
    theirs = np.where(rng.random(ours.shape) < rng.random(), ours // 2, theirs) * 1000 - 7
    table = sklearn.metrics.cluster.contingency_matrix(ours.ravel(), theirs.ravel())
    rows, columns = table.sum(axis=1), table.sum(axis=0)
    both, first, second = (scipy.stats.entropy(x.ravel(), base=2) for x in (table, rows, columns))
    scores = score(ours, theirs)
    assert scores.pri == pytest.approx(sklearn.metrics.rand_score(ours.ravel(), theirs.ravel()))
    assert scores.voi == pytest.approx(2 * both - first - second)
    assert scores.covering == pytest.approx(
        (table / (rows[:, None] + columns - table)).max(axis=0) @ columns / 300
    )
    assert scores.error == pytest.approx(
        1 - table[scipy.optimize.linear_sum_assignment(table, True)].sum() / 300
    )


def test_several_truths_and_a_mask():
    labels, truths = shapes(), [shapes(), np.minimum(shapes(), 2)]
    assert pri(labels, truths) == pytest.approx((1 + pri(labels, truths[1])) / 2)
    assert error(labels, truths, mask=labels != 3) == 0


def test_a_hundred_thousand_regions():
    cells = np.arange(320 * 320).reshape(320, 320).repeat(4, axis=0).repeat(4, axis=1)
    assert error(cells, np.roll(cells, (2, 2), (0, 1))) == 0.75


def test_f_rc_by_hand():
    image, labels = [[0, 20, 50, 50, 100, 100]], [[1, 1, 2, 2, 3, 3]]
    inter, intra = np.array([40, 45, 50]), np.array([10, 0, 0])
    assert f_rc(image, labels) == pytest.approx(np.sum((inter - intra) / 3) / 3 / 2 / 100)


def test_the_official_fixture(data):
    folder = data / "bsds-fixture"
    pairs = [
        (farcut.read_labels(p), farcut.read_labels(folder / "groundTruth" / p.name))
        for p in folder.glob("segs/*")
    ]
    expected = np.c_[
        np.loadtxt(folder / "test_5/eval_RI_VOI_thr.txt"), np.loadtxt(folder / "test_5/eval_cover_th.txt")
    ]
    for level, (_, rand, variation, _, covering) in enumerate(expected):
        total = pooled([score(ours[level], truths) for ours, truths in pairs])
        np.testing.assert_allclose(
            [total.pri, total.voi, total.covering], [rand, variation, covering], atol=5e-6, rtol=0
        )


def test_published_outputs_and_seg_files(data, run):
    _, out, _ = run(f"evaluate {data}/outex/pca-ms {data}/outex/gt.png --json")
    assert round(100 * json.loads(out)["error"], 2) == 10.65
    truths = farcut.read_labels(data / "bsds/groundTruth/val/101085.mat")
    for path in data.glob("bsds-seg/101085/*.seg"):
        assert min(error(farcut.read_labels(path), truth) for truth in truths) == 0


def seg_text(labels):
    runs = [f"{value} {y} {x} {x}" for (y, x), value in np.ndenumerate(labels)]
    return "\n".join(
        ["format ascii cr", f"width {labels.shape[1]}", f"height {len(labels)}", "data", *runs, ""]
    )


def test_every_form_of_truth_scores_alike(run):
    truth = shapes().astype(np.uint8)
    PIL.Image.fromarray(truth).save("grey.png")
    PIL.Image.fromarray(truth.astype(np.uint16) * 300).save("deep.tif")
    PIL.Image.fromarray(COLOURS[truth - 1].astype(np.uint8)).save("colour.png")
    Path("t.seg").write_bytes(b"\xef\xbb\xbf" + seg_text(truth).replace("\n", "\r\n").encode())
    scipy.io.savemat("t.mat", {"groundTruth": np.array([{"Segmentation": truth, "Boundaries": truth * 0}] * 2)})
    run("segment x.png -k 2 -o y.png")
    expected = score(farcut.read_labels("y.png"), truth)
    for name in "grey.png", "deep.tif", "colour.png", "t.seg", "t.mat", "t.seg t.mat":
        report = json.loads(run(f"evaluate y.png {name} --json")[1])
        assert [report[key] for key in ("pri", "voi", "covering", "error")] == pytest.approx(
            [expected.pri, expected.voi, expected.covering, expected.error]
        )
    report = json.loads(run("evaluate y.png grey.png --json --ignore 3 --images x.png")[1])
    assert report["error"] == error(farcut.read_labels("y.png"), truth, mask=truth != 3) != expected.error
    assert report["f_rc"] > 0


def test_folders_pair_by_name(run):
    Path("in").mkdir()
    for name, truth in ("a", shapes()), ("a_2", shapes()[:, ::-1]), ("b", shapes()):
        PIL.Image.fromarray(paint(truth)).save(f"in/{name}.png")
        if name != "b":
            PIL.Image.fromarray(truth.astype(np.uint8)).save(f"in/{name}_gt.png")
    run("segment in/a.png in/a_2.png in/b.png -k 3 -o out")
    code, out, err = run("evaluate out in")
    assert code == 1
    assert len(err) == 1
    assert "b_labels.png" in err[0]
    table = [line.split() for line in out.splitlines()]
    assert [line[0] for line in table] == ["image", "a", "a_2", "all"]
    assert float(table[-1][-1]) < 0.02


@pytest.mark.parametrize("seed", range(60))
def test_a_damaged_seg_file_gives_our_error_or_whole_labels(seed, tmp_path):
    rng = np.random.default_rng(seed)
    text = bytearray(seg_text(shapes(4, 6)).encode())
    for place in rng.integers(len(text), size=rng.integers(1, 4)):
        text[place : place + rng.integers(3)] = rng.choice(
            [b"9" * 30, b"-", b"\n", b" ", b"\xff", b"7", b"\x00"]
        )
    (path := tmp_path / "x.seg").write_bytes(text)
    try:
        assert farcut.read_labels(path).shape == (4, 6)
    except FarcutError as problem:
        assert str(path) in str(problem)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("y.png small.png", "(96, 128)"),
        ("y.png x.jpg", "JPEG"),
        ("y.png none.mat", "none.mat"),
        ("y.png empty", "no file"),
    ],
)
def test_bad_input_gets_one_line(run, line, message):
    run("segment x.png -k 2 -o y.png")
    PIL.Image.new("L", (5, 5)).save("small.png")
    Path("empty").mkdir()
    code, _, err = run(f"evaluate {line}")
    assert (code, len(err)) == (1, 1)
    assert message in err[0]
