"""Age from raw scanlines (Xu, Csapó & Feng)."""
