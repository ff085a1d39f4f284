"""The age configs that `--config` names. Their scores and run times are in docs/results.md."""

from ultrajax.configs import AgeConfig, Sampling, Schedule

CONFIGS = {
    "age_cnn": AgeConfig(
        sampling=Sampling(at_least=32),
        orient=True,
        patience=10,
        z_score=True,
        probe_rotation=5,
        noise=0.02,
        finetune=Schedule(100, 0.001, batch_size=32),
    ),
    "age_cnn_paper": AgeConfig(
        split="frame",
        orient=True,
        rotation=5,
        finetune=Schedule(100, 0.001, batch_size=128, optimizer="rmsprop"),
    ),
}
