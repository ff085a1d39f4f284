"""Every figure. Nothing here needs JAX."""
