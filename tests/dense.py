"""The full-range paper's matrices, entry by entry. Only the words come from farcut."""

import itertools

import numpy as np
import scipy.linalg


def mirror(index, size):
    return np.r_[0:size, size - 1 : -1 : -1][index % (2 * size)]


def proximity(valid, sigmas):
    matrix = np.ones((1, 1))
    for size, sigma in zip(valid.shape, sigmas, strict=True):
        line, radius = np.zeros((size, size)), round(4 * sigma)
        for pixel, offset in itertools.product(range(size), range(-radius, radius + 1)):
            line[pixel, mirror(pixel + offset, size)] += np.exp(-(offset**2) / (2 * sigma**2))
        matrix = np.kron(matrix, line / line.sum(axis=1, keepdims=True))
    matrix = matrix[np.ix_(valid.ravel(), valid.ravel())]
    return matrix + np.diag(1 - matrix.sum(axis=1))


def patch_pixel_links(words, size):
    """Pixel x is linked to place o of the word at x − o."""
    places = list(itertools.product(range(-(size // 2), size // 2 + 1), repeat=words.ndim))
    links = np.zeros((np.count_nonzero(words), words.max() + 1, len(places)))
    for row, pixel in enumerate(np.argwhere(words)):
        for place, offset in enumerate(places):
            word = words[tuple(map(mirror, pixel - offset, words.shape))]
            links[row, word or words[tuple(pixel)], place] = 1
    return links.reshape(len(links), -1)


def similarity(words, centres, method):
    own = words[words > 0]
    same = (own[:, None] == own).astype(float)
    if method.similarity == "binary":
        return same
    if method.similarity == "normalised":
        return same / same.sum(axis=1)
    if method.similarity == "word-weighted":
        squares = np.square(centres[:, None].astype(float) - centres).sum(axis=2)
        return np.exp(-squares / (2 * method.word_sigma**2 * squares.mean()))[np.ix_(own - 1, own - 1)]
    links = patch_pixel_links(words, method.patch_size)
    return links / np.maximum(links.sum(axis=0), 1) @ links.T / method.patch_size**words.ndim


def affinity(problem, method, spacing):
    dictionaries = problem.vocabulary.dictionaries
    maps = problem.words.reshape(len(dictionaries), -1, *problem.words.shape[1:])
    unshifted = maps[:, maps.shape[1] // 2]
    alike = np.mean(
        [similarity(w, d.centres, method) for w, d in zip(unshifted, dictionaries, strict=True)], axis=0
    )
    return alike + method.alpha * proximity(
        unshifted[0] > 0, [method.sigma * min(spacing) / s for s in spacing]
    )


def eigenpairs(matrix):
    values, vectors = scipy.linalg.eigh(matrix, np.diag(matrix.sum(axis=1)))
    return values[::-1], vectors[:, ::-1]
