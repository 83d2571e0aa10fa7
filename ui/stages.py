"""The pages, in the order that a token passes through them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Stage:
    name: str
    label: str
    section: str = "Stages"  # of the header
    beat: str = ""  # the story's beat at which its part begins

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
        Stage("overview", "Watch", "Watch"),
        Stage("tokenizer", "Tokenizer", beat="pieces"),
        Stage("embeddings", "Embeddings", beat="row"),
        Stage("positions", "Positions", beat="place"),
        Stage("attention", "Attention", beat="query"),
        Stage("feed_forward", "Feed-forward", beat="widen"),
        Stage("layer_norm", "Layer norm", beat="add_and_norm"),
        Stage("block", "Block", beat="travel"),
        Stage("next_token", "Next token", beat="scoring"),
        Stage("by_hand", "By hand", "Labs"),
        Stage("why", "Why?", "Labs"),
        Stage("training", "Training", "Labs"),
        Stage("fine_tuning", "Fine-tuning", "Labs"),
        Stage("chat", "Chat", "Labs"),
        Stage("inference", "Inference", "Labs"),
        Stage("worksheets", "Worksheets", "Labs"),
    )
}
