"""A model in a sentence or two, for the methods paragraph. It says only what the card records."""

from ...inference.cards import GENERATOR_FILE, ModelCard

_ARCHITECTURES = {
    "residual-unet": "residual U-Net that estimates the noise",
    "paper-unet": "U-Net with batch normalisation, as in Eun et al.",
    "srcnn": "three-layer SRCNN",
}
_TRAINING = {
    "self-supervised": "to remove noise that was added to its training scans",
    "unsupervised": "as a CycleGAN between unpaired fast and long scans",
}


def describe_model(card: ModelCard) -> str:
    """What follows the model's name, as in "is a 3D residual U-Net ..."."""
    network = card.networks[card.network_for(thick_slices=False)]
    arguments, kind = network["arguments"], network["architecture"]
    widths = ", ".join(map(str, arguments.get("widths", ())))
    size = f"{widths} channels; {network['multiply_adds_per_voxel']:,.0f} multiply-adds a voxel"
    text = f"is a {arguments.get('dims', 2)}D {_ARCHITECTURES.get(kind, kind)} ({size}), "
    text += f"run on the {card.grid} grid"
    if card.reconstruction:
        text += " inside a constrained reconstruction"
    if has_generator := GENERATOR_FILE in card.files:
        text += (
            ", followed by a small perceptron that sets, for each band of spatial frequency, how much detail "
            "is restored and how much noise is left"
        )
    training = _TRAINING.get(card.method, f"by the method {card.method}")
    steps = f", for {card.training['steps']:,} steps" if card.training.get("steps") else ""
    data = str(card.training.get("data", "its owner's scans")).rstrip(".")
    trained = "Only the perceptron" if has_generator else "It"
    return f"{text}. {trained} was trained {training}{steps}. Its training data were: {data}."
