"""What people use today. Each peer takes an image, k (None if unknown) and one of its listed settings."""

import numpy as np
import skimage.color
import skimage.filters
import skimage.graph
import skimage.segmentation
import torch
from ncut_pytorch import kway_ncut, ncut_fn
from scipy import fft, ndimage
from scipy.sparse.linalg import ArpackError
from sklearn.cluster import spectral_clustering
from sklearn.feature_extraction import img_to_graph

_USUAL_K = 8  # for peers that need k, on photographs


def spectral(image, k, blur, beta):
    """As in scikit-learn's example of the coins, at full size."""
    graph = img_to_graph(ndimage.gaussian_filter(np.atleast_3d(image).mean(axis=2), blur))
    graph.data = np.exp(-beta * graph.data / graph.data.std()) + 1e-6
    labels = spectral_clustering(
        graph, n_clusters=k or _USUAL_K, eigen_solver="amg", assign_labels="cluster_qr", random_state=0
    )
    return labels.reshape(image.shape[:2])


def felzenszwalb(image, k, scale, sigma, min_size):
    return skimage.segmentation.felzenszwalb(np.atleast_3d(image), scale, sigma, min_size)


def slic_ncut(image, k, sigma, threshold):
    """As in scikit-image's example of normalised cuts."""
    colour = skimage.color.gray2rgb(image) if image.ndim == 2 else image
    pieces = skimage.segmentation.slic(colour, 400, compactness=30)
    graph = skimage.graph.rag_mean_color(colour, pieces, mode="similarity", sigma=sigma)
    try:
        return skimage.graph.cut_normalized(pieces, graph, threshold, rng=0)
    except ArpackError:  # at the narrowest sigma, on some photographs
        return pieces


def ncut_pytorch(image, k, blur, place):
    """It clusters given features. These need no training: Gabor energies or L*a*b*, and position."""
    planes = _gabor_energies(image) if image.ndim == 2 else np.moveaxis(skimage.color.rgb2lab(image), -1, 0)
    planes = ndimage.gaussian_filter(planes, (0, blur, blur))
    planes /= np.sqrt(planes.var(axis=(1, 2)).sum())
    features = np.vstack([planes, place * np.indices(planes.shape[1:]) / max(image.shape)])
    torch.manual_seed(0)
    vectors, _ = ncut_fn(
        torch.tensor(features.reshape(len(features), -1).T, dtype=torch.float32), k or _USUAL_K
    )
    return kway_ncut(vectors).argmax(dim=1).numpy().reshape(image.shape[:2])


def _gabor_energies(image):
    waves = fft.fft2((image - image.mean()).astype(np.float32))
    bank = [skimage.filters.gabor_kernel(f, turn * np.pi / 4) for f in (0.1, 0.2, 0.35) for turn in range(4)]
    energies = [
        np.roll(
            np.abs(fft.ifft2(waves * fft.fft2(g.astype(np.complex64), image.shape))),
            -np.array(g.shape) // 2,
            (0, 1),
        )
        for g in bank
    ]
    return np.sqrt(energies) / np.sqrt(energies).std(axis=(1, 2), keepdims=True)


PEERS = {
    "scikit-learn spectral_clustering, AMG": (spectral, [(2, 10), (2, 2), (6, 2)]),
    "scikit-image felzenszwalb": (
        felzenszwalb,
        [(300, 0.8, 200), (300, 0.8, 8000), (100, 2, 8000), (50, 4, 8000), (10, 4, 8000), (3, 6, 8000)],
    ),
    "scikit-image slic, cut_normalized": (slic_ncut, [(255, 0.001), (1000, 0.01), (50, 0.01)]),
    "ncut-pytorch": (ncut_pytorch, [(2, 2), (8, 1), (8, 3), (14, 1)]),
}
