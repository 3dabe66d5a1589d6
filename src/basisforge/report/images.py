"""Image observations, and the images that a linear policy looks for in them."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.figure import Figure

from basisforge.features.dense import DenseFeatures
from basisforge.foundation.arrays import Array
from basisforge.report.results import Method, Results
from basisforge.report.style import Drawing, shortened

_SHOWN = 6


def image_figures(results: Results) -> Iterator[Drawing]:
    sample = results.sample
    if not (shape := sample.schema.image):
        return
    examples = sample.observations[
        sample.state[np.linspace(0, len(sample) - 1, _SHOWN).astype(int)]
    ]
    figure = _strip(examples, [""] * _SHOWN, shape, signed=False)
    yield Drawing("observations", "Example observations, with their parts side by side.", figure)
    for method in results.methods:
        if any(first.schema.image and first.method == "encoder" for first in method.policies[:1]):
            yield _encoder_figure(method, shape)


def _encoder_figure(method: Method, shape: tuple[int, ...]) -> Drawing:
    policy = method.policies[0]
    features = policy.features
    assert isinstance(features, DenseFeatures) and features.projection is not None
    images = list(features.projection[0, :_SHOWN])
    titles = [f"Direction {number + 1}" for number in range(len(images))]
    caption = f"{method.label}: the leading directions of the first run's encoder"
    if features.expansion is None:
        folded = features.layers(policy.weights)[0].matrix[:_SHOWN]
        images += list(folded)
        titles += [
            f"Weights: {shortened(policy.schema.action_name(a), 12)}" for a in range(len(folded))
        ]
        caption += ", and each action's weight image"
    figure = _strip(images, titles, shape, signed=True)
    figure.suptitle(shortened(method.label, 80))
    return Drawing(
        f"encoder-{method.file_stem}", f"{caption}. Red is positive and blue negative.", figure
    )


def _strip(
    images: Sequence[Array] | Array, titles: list[str], shape: tuple[int, ...], signed: bool
) -> Figure:
    parts, height, width = shape[:3]
    rows = -(-len(images) // _SHOWN)
    figure = Figure((9.9, rows * (1.6 * height / (parts * width) + 0.35) + 0.3 * signed))
    for place, (image, title) in enumerate(zip(images, titles, strict=True)):
        axes = figure.add_subplot(rows, _SHOWN, place + 1, xticks=[], yticks=[])
        picture = np.hstack(list(image.reshape(parts, height, width, -1).mean(axis=3)))
        top = np.abs(picture).max() or 1
        axes.imshow(picture, cmap="RdBu_r" if signed else "gray", vmin=-top * signed, vmax=top)
        axes.vlines(np.arange(1, parts) * width - 0.5, -0.5, height - 0.5, "#999999", linewidth=0.6)
        axes.set_title(title, fontsize=8)
        axes.spines[:].set_visible(True)
    return figure
