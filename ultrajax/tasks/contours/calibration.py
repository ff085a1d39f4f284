def calibrated(model, corpus, rows):
    return model
