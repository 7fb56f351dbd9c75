"""The experiments of the full-range paper."""

import numpy as np
import scipy.sparse
from scipy.sparse.linalg import eigsh
from sklearn.cluster import KMeans

import cases
import farcut
from farcut.metrics import error, pri
from harness import header, outlined, row, run, sheet, timed

PUBLISHED = [1.68, 4.43, 6.74, 6.58, 9.29, 10.06]


def table_1(data):
    """Table 1: % of pixels wrong on Randen 1-6 with paper-texture, as a mean over 3 seeds"""
    errors = [
        np.mean(
            [error(farcut.segment(c.image, c.k, method="paper-texture", rng=s), c.truths) for s in range(3)]
        )
        for c in cases.randen(data)
    ]
    header("", *range(1, 7), "mean")
    for name, values in ("the paper", PUBLISHED), ("farcut", np.multiply(errors, 100)):
        row(name, *(f"{value:.2f}" for value in (*values, np.mean(values))))


def figure_2(data):
    """Fig. 2: areas that look alike share a class, however far apart"""
    (girl,) = cases.bsds(data, "train")
    classes = farcut.segment(girl.image, 14, method="paper-natural")
    print(
        f"{classes.max()} classes in {farcut.split(classes, min_size=20).labels.max()} regions of 20 px or more"
    )
    sheet(
        "full-range-2.png",
        [[("", outlined(girl.image, classes)), ("classes", classes), ("a person", girl.truths[0])]],
    )


def figure_5(data):
    """Fig. 5: photographs with paper-natural, k from 2 to 6. The paper picks k by eye; PRI stands in for it"""
    header("image", *(f"PRI, k = {k}" for k in range(2, 7)))
    panels = []
    for photo in cases.bsds(data)[::17]:
        results = {k: farcut.segment(photo.image, k, method="paper-natural") for k in range(2, 7)}
        row(photo.name, *(f"{pri(labels, photo.truths):.3f}" for labels in results.values()))
        panels.append([(f"k = {k}", outlined(photo.image, labels)) for k, labels in results.items()])
    sheet("full-range-5.png", panels)


def figure_6(data):
    """Fig. 6: % of pixels wrong on Randen 1 with patches alone, around σ = 3, α = 3, M = 5"""
    mosaic, panels = cases.randen(data)[0], []
    header("setting", *["value: error"] * 4)
    for name, values in {"sigma": (1, 2, 3, 10), "alpha": (1, 3, 5, 10), "patch_size": (3, 5, 9, 15)}.items():
        settings = [{"n_words": 500, "sigma": 3, "alpha": 3, "patch_size": 5, name: value} for value in values]
        results = [farcut.segment(mosaic.image, mosaic.k, method=farcut.FullRange(**each)) for each in settings]
        cells = [
            f"{value}: {100 * error(r, mosaic.truths):.1f}" for value, r in zip(values, results, strict=True)
        ]
        row(name, *cells)
        panels.append([(f"{name} = {cell}%", labels) for cell, labels in zip(cells, results, strict=True)])
    sheet("full-range-6.png", panels)


def conventional(image, k, radius=5, sigma_i=0.1, sigma_x=4):
    """Normalised cuts with the short-range product affinity of Eq. 1."""
    pixels, index = image.ravel() / 255, np.arange(image.size).reshape(image.shape)
    padded, links = np.pad(index, radius, constant_values=-1), []
    for dy, dx in np.ndindex(2 * radius + 1, 2 * radius + 1):
        if (distance := np.hypot(dy - radius, dx - radius)) < radius:
            other = padded[dy : dy + index.shape[0], dx : dx + index.shape[1]]
            i, j = index[other >= 0], other[other >= 0]
            links.append(
                (
                    np.exp(-0.5 * ((pixels[i] - pixels[j]) / sigma_i) ** 2 - 0.5 * (distance / sigma_x) ** 2),
                    i,
                    j,
                )
            )
    weights, i, j = map(np.concatenate, zip(*links, strict=True))
    root = np.sqrt(np.bincount(i, weights))
    affinity = scipy.sparse.csr_array((weights / root[i] / root[j], (i, j)))
    vectors = eigsh(affinity, k, which="LA", tol=1e-4, rng=0)[1] / root[:, None]
    return KMeans(k, n_init=3, random_state=0).fit_predict(vectors).reshape(image.shape)


def equation_1(data):
    """The conventional affinity of Eq. 1 (r = 5, σI = 0.1, σX = 4) against paper-texture, on Randen 1-5"""
    header("mosaic", "Eq. 1: error", "seconds", "full range: error", "seconds")
    for mosaic in cases.randen(data)[:5]:
        slow, theirs = timed(conventional, mosaic.image, mosaic.k)
        fast, ours = timed(farcut.segment, mosaic.image, mosaic.k, method="paper-texture", repeats=3)
        row(
            mosaic.name,
            f"{error(theirs, mosaic.truths):.1%}",
            f"{slow:.1f}",
            f"{error(ours, mosaic.truths):.1%}",
            f"{fast:.2f}",
        )


if __name__ == "__main__":
    run(__doc__, table_1, figure_2, figure_5, figure_6, equation_1)
