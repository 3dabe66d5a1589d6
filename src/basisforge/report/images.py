"""Image observations, and the images that a linear policy looks for in them."""

from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np
from matplotlib.figure import Figure

from basisforge.features.dense import DenseFeatures
from basisforge.foundation.arrays import Array
from basisforge.report.codes import codes_of, responses
from basisforge.report.results import Method, Results
from basisforge.report.style import Drawing, shortened

_SHOWN, _MOST_CODES = 6, 18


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
        if method.policies and (codes := codes_of(method.policies[0])):
            yield _encoder_figure(method, responses(codes, sample)[:_MOST_CODES], shape)


def _encoder_figure(method: Method, patterns: Array, shape: tuple[int, ...]) -> Drawing:
    policy, images = method.policies[0], list(patterns)
    features = cast(DenseFeatures, policy.features)
    titles = [f"Code {number + 1}" for number in range(len(images))]
    caption = f"{method.label}: how the pixels go with each code of the first run's encoder"
    if features.expansion is None:
        folded = features.layers(policy.weights)[0].matrix[:_SHOWN]
        images = [*images[:_SHOWN], *folded]
        names = (shortened(policy.schema.action_name(action), 12) for action in range(len(folded)))
        titles = [*titles[:_SHOWN], *(f"Weights: {name}" for name in names)]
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
