"""The experiments of the WGKS paper, and farcut's speed at them."""

import tempfile
from pathlib import Path

import cv2
import matplotlib.pyplot as plt
import numpy as np
import PIL.Image
import scipy.sparse
import skimage.color
import skimage.segmentation
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

import cases
import farcut
import textbook
from farcut.methods.wgks.fitting import linear_start
from farcut.methods.wgks.kernel_kmeans import kernel_kmeans
from farcut.metrics import error, f_rc, pooled, pri, score
from farcut.stages.levels import position
from harness import FARCUT, command, header, photograph, row, run, save, sheet, timed

SIGMAS = farcut.WGKS().sigmas


def wgks(image, **settings):
    return farcut.segment(image, method=farcut.WGKS(**settings), regions=True)


def mean_shift(image, spatial, colour):
    """EDISON's steps: OpenCV's joint mean shift in L*u*v*, fusing of near modes, and no region under 20 px."""
    luv = np.clip(skimage.color.rgb2luv(image) + np.array([0.5, 84.5, 135.5]), 0, 255).astype(np.uint8)
    modes = cv2.pyrMeanShiftFiltering(luv, spatial, colour, maxLevel=0).reshape(-1, 3).astype(float)
    index = np.arange(len(modes)).reshape(image.shape[:2])
    i, j = np.r_[index[1:].ravel(), index[:, 1:].ravel()], np.r_[index[:-1].ravel(), index[:, :-1].ravel()]
    near = np.linalg.norm(modes[i] - modes[j], axis=1) < colour / 2
    links = scipy.sparse.coo_array((near[near], (i[near], j[near])), shape=(len(modes),) * 2)
    return farcut.split(
        connected_components(links, directed=False)[1].reshape(index.shape) + 1, min_size=20
    ).labels


def blind_grid(image):
    rows, columns = (3 * np.arange(n) // n for n in image.shape[:2])
    return 3 * rows[:, None] + columns + 1


def one_kernel(image, k):
    """Kernel k-means with a single Gaussian kernel on RGB, at the σ that F_RC picks."""
    colours = image.reshape(-1, 3).astype(np.float32) / 255
    squares = cdist(colours, colours, "sqeuclidean").astype(np.float32)
    start = linear_start(colours.T, np.ones(3), k, np.random.default_rng(0))
    runs = [
        textbook.kernel_kmeans(np.exp(-squares / (2 * s**2)), start).reshape(image.shape[:2]) + 1
        for s in SIGMAS
    ]
    return max(runs, key=lambda labels: f_rc(image, labels))


def ablation(data):
    """Figs. 2 and 3: the weights and the ablation on image 388016 at 97×65"""
    girl = cases.thumbnail(cases.bsds(data, "train")[0])
    model = farcut.fit(girl.image, method="wgks")
    print(model, end="\n\n")
    results = {
        ("one Gaussian kernel on RGB", 0.055): model.regions_of(
            model.accept(girl.image), one_kernel(girl.image, model.n_classes)
        ).labels,
        ("GKS", 0.721): wgks(girl.image, equal_weights=True),
        ("WGKS", 0.774): wgks(girl.image),
    }
    header("", "PRI in the paper", "PRI")
    for (name, published), labels in results.items():
        row(name, published, f"{pri(labels, girl.truths):.3f}")
    sheet("wgks-2.png", [[("388016", girl.image), *((name, labels) for (name, _), labels in results.items())]])
    figure, axis = plt.subplots(figsize=(8, 3))
    axis.bar(list(model.weights), list(model.weights.values()))
    save(figure, "wgks-3.png")


def table_1(data):
    """Table 1 and Fig. 4, on the 100 BSDS validation photographs"""
    full = cases.bsds(data)
    small = list(map(cases.thumbnail, full))
    contenders = {
        "mean shift 7, 7": (lambda image: mean_shift(image, 7, 7), small),
        "mean shift 7, 15": (lambda image: mean_shift(image, 7, 15), small),
        "mean shift 20, 7": (lambda image: mean_shift(image, 20, 7), small),
        "a blind 3×3 grid": (blind_grid, small),
        "WGKS": (wgks, small),
        "WGKS, full size": (wgks, full),
    }
    header("", "regions", "PRI", "VOI", "covering")
    figure, axis = plt.subplots(figsize=(12, 4))
    for name, (segment, photos) in contenders.items():
        results = [segment(photo.image) for photo in photos]
        scores = [score(labels, photo.truths) for labels, photo in zip(results, photos, strict=True)]
        counts, each, total = [labels.max() for labels in results], [s.pri for s in scores], pooled(scores)
        row(
            name,
            f"{np.mean(counts):.1f} ± {np.std(counts):.1f}",
            f"{total.pri:.3f} ± {np.std(each):.3f}",
            f"{total.voi:.2f}",
            f"{total.covering:.3f}",
        )
        if photos is small:
            axis.plot(each, ".-", label=name, linewidth=0.7)
    axis.set(xlabel="photograph", ylabel="PRI")
    axis.legend()
    save(figure, "wgks-4.png")


def against_textbook(data):
    """The whole method at 97×65, regions included, against the textbook's six dense runs from the same start"""
    header("image", "textbook, s", "farcut, s", "ratio", "labels that differ, by σ")
    for photo in map(cases.thumbnail, cases.bsds(data)[1::17]):
        model, (height, width, _) = farcut.fit(photo.image, method="wgks"), photo.image.shape
        rows, columns = np.indices((height, width)).reshape(2, -1)
        encode = model.classifier.encode
        values = np.vstack([encode.of_values(photo.image), position(rows, height), position(columns, width)])
        weights = np.array(list(model.weights.values()))
        start = linear_start(values, weights, model.n_classes, np.random.default_rng(0))
        slow, changes = 0, []
        for sigma in SIGMAS:
            building, kernel = timed(textbook.weighted_kernel, values.T, weights, sigma)
            iterating, dense = timed(textbook.kernel_kmeans, kernel, start)
            slow += building + iterating
            members, _ = kernel_kmeans(encode.to_levels(values), encode.top, weights, sigma, start)
            changes.append(error(members, dense))
        fast, _ = timed(wgks, photo.image, repeats=7)
        row(
            photo.name,
            f"{slow:.1f}",
            f"{fast:.3f}",
            f"{slow / fast:.0f}×",
            ", ".join(f"{c:.2%}" for c in changes),
        )


def against_felzenszwalb(data):
    """Full 481×321 photographs, beside scikit-image's felzenszwalb(scale=300, sigma=0.8, min_size=500)"""
    photos = cases.bsds(data)
    wgks(photos[0].image)
    header("", "seconds each", "PRI")
    for name, segment in {
        "felzenszwalb": lambda image: skimage.segmentation.felzenszwalb(image, 300, 0.8, 500),
        "WGKS with regions": wgks,
    }.items():
        seconds, results = zip(*(timed(segment, photo.image) for photo in photos), strict=True)
        row(
            name,
            f"{np.mean(seconds):.3f}",
            f"{np.mean([pri(r, p.truths) for r, p in zip(results, photos, strict=True)]):.3f}",
        )


def whole_command(data):
    """The command with --method wgks on a JPEG"""
    header("MP", "seconds", "peak memory, MB", "with --regions: seconds", "MB")
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "photo.jpg")
        for size in (481, 321), (6400, 4800):
            PIL.Image.fromarray(photograph(data, *size)).save(source, quality=92)
            line = FARCUT, "segment", source, "--method", "wgks", "-o", folder
            (a, b), (c, d) = command(*line, repeats=3), command(*line, "--regions", repeats=3)
            row(f"{size[0] * size[1] / 1e6:.1f}", f"{a:.1f}", f"{b:.0f}", f"{c:.1f}", f"{d:.0f}")


if __name__ == "__main__":
    run(__doc__, ablation, table_1, against_textbook, against_felzenszwalb, whole_command)
