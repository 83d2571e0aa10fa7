"""The pages, in the order that a token passes through them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Stage:
    name: str
    label: str
    in_pipeline: bool = True

    @property
    def script(self) -> str:
        return "app.py" if self.name == "overview" else f"pages/{self.name}.py"

    @property
    def path(self) -> str:
        """Relative, because the app may be served under a prefix."""
        return "./" if self.name == "overview" else f"./{self.name}"


STAGES = {
    stage.name: stage
    for stage in (
        Stage("overview", "Overview", in_pipeline=False),
        Stage("tokenizer", "Tokenizer"),
        Stage("embeddings", "Embeddings"),
        Stage("positions", "Positions"),
        Stage("attention", "Attention"),
        Stage("feed_forward", "Feed-forward"),
        Stage("layer_norm", "Layer norm"),
        Stage("block", "Block"),
        Stage("next_token", "Next token"),
        Stage("training", "Training", in_pipeline=False),
        Stage("chat", "Chat", in_pipeline=False),
    )
}
