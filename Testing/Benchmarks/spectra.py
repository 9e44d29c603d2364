"""Noise of other spectra, beside the Wiener filter that is told the spectra of the anatomy and the noise.

Training draws random spectra. These are of other forms: an autoregression, a hard ring, an unsharp mask.
"""

import zlib

import numpy as np
from cases import Case, head, psnr, table
from scipy import fft, ndimage, signal

NOISE = 0.15


def _unit(noise):
    return NOISE * noise / noise.std()


def streaks(clean, white):
    return clean, _unit(signal.lfilter([1], [1, -0.8], white, axis=2))


def soft_streaks(clean, white):
    return clean, _unit(ndimage.convolve1d(white, np.bartlett(9), axis=1))


def band(clean, white):
    radius = np.hypot(*np.meshgrid(*(2 * fft.fftfreq(size) for size in clean.shape[1:]), indexing="ij"))
    return clean, _unit(fft.ifft2(fft.fft2(white) * (np.abs(radius - 0.45) < 0.15)).real)


def sharpened(clean, white):
    return [2 * image - ndimage.uniform_filter(image, 3) for image in (clean, 0.6 * NOISE * white)]


def upsampled(clean, white):
    return [ndimage.zoom(image[:, :56, 56:], (1, 2, 2), order=1) for image in (clean, NOISE * white)]


SPECTRA = {
    "Streaks, autoregressive": streaks,
    "Streaks, smooth": soft_streaks,
    "A ring of k-space": band,
    "Sharpened": sharpened,
    "Linearly upsampled 2 times": upsampled,
}


def wiener(truth, noise):
    """Each spectrum is averaged over 5 x 5 x 5 frequencies, or the filter would know the image itself."""
    anatomy, disturbance = (fft.dctn(each, norm="ortho") for each in (truth, noise))
    wanted, unwanted = (
        np.abs(ndimage.uniform_filter(each.astype(float) ** 2, 5)) for each in (anatomy, disturbance)
    )
    return fft.idctn((anatomy + disturbance) * wanted / (wanted + unwanted), norm="ortho")


def run(contenders, heads):
    ours = [each for each in contenders if each.is_ours]
    rows = []
    for title, corrupt in SPECTRA.items():
        decibels = []
        for name in heads:
            white = np.random.default_rng(zlib.crc32(name.encode())).normal(size=head(name).shape)
            truth, noise = (each.astype(np.float32) for each in corrupt(head(name), white))
            case = Case(f"{name}, {title}", truth + noise, truth, truth.shape)
            images = [case.noisy, wiener(truth, noise), *(each.best(case)[0] for each in ours)]
            decibels.append([psnr(image, truth) for image in images])
        rows.append([title, *np.mean(decibels, axis=0)])
    table(
        "PSNR in dB, mean of the heads", ["", "Input", "Wiener filter", *(each.name for each in ours)], rows
    )
