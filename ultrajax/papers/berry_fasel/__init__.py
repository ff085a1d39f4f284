"""Berry & Fasel's comparisons of gesture classifiers and of tracers."""
