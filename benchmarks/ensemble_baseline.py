"""Table 2 of "Automating Artifact Detection in Video Games", in each library's obvious calls.

Where the paper leaves a choice, the cheap one is taken: float32, one real transform of the grey
picture, small grids, and each feature computed once for all specialists. The classifiers are
fitted to noise, since what they cost depends on their sizes and not on what they have learned.
"""

import numpy as np
from skimage import color, feature, morphology, transform, util
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

SPECTRUM = 54, 48
SMALL = 135, 240
HOG_LENGTH = SMALL[0] // 8 * (SMALL[1] // 8) * 9
COMPONENTS = 96
EXAMPLES = 200  # the paper had thousands, which would give its SVC more support vectors
KINDS = 10


def by_resizing(plane, shape):
    return transform.resize(plane, shape)


def by_blocks(plane, shape):
    """Quicker, for sizes that divide evenly."""
    factors = plane.shape[0] // shape[0], plane.shape[1] // shape[1]
    even = plane[: shape[0] * factors[0], : shape[1] * factors[1]]
    return transform.downscale_local_mean(even, factors)


class PlainEnsemble:
    def __init__(self, shrink):
        self.shrink = shrink
        rng, labels = np.random.default_rng(0), np.arange(EXAMPLES) % 2
        spectra, hogs, answers = (
            rng.random((EXAMPLES, length), np.float32)
            for length in (np.prod(SPECTRUM), HOG_LENGTH, KINDS)
        )
        self.pca = PCA(COMPONENTS, random_state=0).fit(spectra)
        examples = {"spectrum": spectra, "components": self.pca.transform(spectra), "hog": hogs}
        pairings = [
            ("spectrum", LogisticRegression()),  # shapes
            ("spectrum", SVC()),  # morse code
            ("components", LinearDiscriminantAnalysis()),  # triangulation
            # Parallel lines, dotted lines, stuttering and discoloration.
            *(("components", LogisticRegression()) for _ in range(4)),
            *(("hog", LogisticRegression()) for _ in range(2)),  # shader and tearing
        ]
        self.specialists = [(name, each.fit(examples[name], labels)) for name, each in pairings]
        self.combiner = LogisticRegression().fit(answers, labels)

    def score(self, picture):
        colours = util.img_as_float32(picture)
        grey = color.rgb2gray(colours)
        spectrum = self.shrink(np.log1p(np.abs(np.fft.rfft2(grey))), SPECTRUM).reshape(1, -1)
        features = {
            "spectrum": spectrum,
            "components": self.pca.transform(spectrum),
            "hog": feature.hog(self.shrink(grey, SMALL), cells_per_block=(1, 1))[None],
        }
        answers = [each.decision_function(features[name])[0] for name, each in self.specialists]
        pixelation = morphology.dilation(anomaly(colours), np.ones((3, 3), bool)).mean()
        return self.combiner.predict_proba([[*answers, pixelation]])[0, 1]


def anomaly(colours):
    """Each pixel's measure under the graph Laplacian of the three channels (section 3.3)."""
    means = np.array([colours[..., channel].mean() for channel in range(3)])
    weights = 1 / (1 + ((means[:, None] - means) / means.mean()) ** 2) - np.eye(3)
    degrees = weights.sum(1)
    laplacian = (np.diag(degrees) - weights) / np.sqrt(np.outer(degrees, degrees))
    pixels = colours.reshape(-1, 3)
    measure = np.einsum("ij,ij->i", pixels @ laplacian.astype(np.float32), pixels)
    return measure.reshape(colours.shape[:2])
