"""Image quality: SNR, BRISQUE and the noise map."""
