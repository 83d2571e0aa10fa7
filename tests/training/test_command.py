import argparse
import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import engine
from engine.errors import InputError
from engine.training import command, corpora
from engine.training.loop import Trainer
from engine.training.recipes import FAST

SMALL = ["--width", "16", "--layers", "1", "--heads", "2", "--context", "16", "--device", "cpu"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, text):
    monkeypatch.chdir(tmp_path)
    Path("text.txt").write_text(text, encoding="utf-8")


@pytest.fixture
def train(capsys):
    """Returns the exit code, the last line's report, and the messages."""

    def run(*options, file="text.txt", size=SMALL):
        parser = argparse.ArgumentParser()
        command.add_arguments(parser)
        code = command.run(parser.parse_args([file, "--out", "out.safetensors", *size, *options]))
        printed = capsys.readouterr()
        return code, json.loads(printed.out), printed.err

    return run


def saved():
    return engine.load(Path("out.safetensors"))


def saved_loss(text):
    model = saved()
    data = corpora.from_text(text, model.tokenizer, model.config.context)
    return Trainer(data, FAST, start=model).score(whole=True).loss


@pytest.mark.parametrize(
    "options", [[], ["--tokens", "word"], ["--tokens", "bpe"], ["--recipe", "paper"]], ids=str
)
def test_it_reports_on_the_model_that_it_saves(train, text, options):
    code, report, messages = train("--steps", "12", *options)
    assert (code, report["steps"], saved().steps, saved().config.d_model) == (0, 12, 12, 16)
    assert report["val_loss"] == pytest.approx(saved_loss(text), abs=1e-3)
    assert set(report) == {"steps", "train_seconds", "val_loss"}
    assert "100%" in messages


def test_the_seed_alone_decides_the_file_however_the_text_was_saved(train, text):
    def model(seed, content):
        Path("text.txt").write_bytes(content)
        train("--steps", "5", "--seed", seed)
        return Path("out.safetensors").read_bytes()

    text = f"café\n{text}"
    clean = model("1", text.encode())
    for encoding in ("utf-8-sig", "utf-16", "cp1252"):
        assert model("1", text.replace("\n", "\r\n").encode(encoding)) == clean
    assert model("2", text.encode()) != clean


def test_it_says_which_encoding_it_read_and_can_be_told_another(train):
    Path("text.txt").write_bytes(("Рыбаки ушли рано и вернулись поздно.\n" * 20).encode("cp1251"))
    assert "Read text.txt as Windows-1251." in train("--steps", "1")[2]
    assert saved().example.startswith("Рыбаки")
    assert "Read text.txt as KOI8-R." in train("--steps", "1", "--encoding", "koi8-r")[2]
    assert saved().example.startswith("пШАЮЙХ")


def test_seconds_decide_when_it_stops(train):
    assert train("--seconds", "1e-9")[1]["steps"] == 1


def test_it_resumes_and_says_which_tokens_are_new(train, text):
    _, first, _ = train("--steps", "20")
    Path("text.txt").write_text("ЖЖЖ" + text, encoding="utf-8")
    _, second, messages = train("--steps", "40", "--resume", "out.safetensors", size=[])
    assert (second["steps"], saved().steps, saved().config.d_model) == (40, 60, 16)
    assert second["val_loss"] < first["val_loss"]
    assert "3 tokens are new" in messages


def test_it_trains_a_mixture_and_resumes_it(train, text):
    _, first, _ = train("--steps", "8", "--experts", "5", "--experts-used", "3")
    _, second, _ = train("--steps", "12", "--resume", "out.safetensors", size=[])
    config = saved().config
    assert (config.n_experts, config.experts_used, config.d_ff, saved().steps) == (5, 3, 80, 20)
    assert first["val_loss"] > second["val_loss"] == pytest.approx(saved_loss(text), abs=1e-3)


@pytest.mark.parametrize("steps", ["1", "50"])
def test_an_exploding_run_says_why_and_saves_a_sound_model(train, text, steps):
    code, report, messages = train("--steps", steps, "--learning-rate", "1000")
    assert (code, report["steps"]) == (1, 0)
    assert "exploded" in messages
    assert report["val_loss"] == pytest.approx(saved_loss(text), abs=1e-3)


def test_a_late_explosion_keeps_what_was_learned(train, text, monkeypatch):
    learn = Trainer.learn
    monkeypatch.setattr(command, "SECONDS_BETWEEN_SNAPSHOTS", 0)
    monkeypatch.setattr(
        Trainer, "learn", lambda t, batch, rate: learn(t, batch, rate if t.steps < 15 else 1e4)
    )
    code, report, _ = train("--steps", "50")
    assert (code, report["steps"], saved().steps) == (1, 15, 15)
    assert saved_loss(text) < 3


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--out", "missing/out.safetensors"], "can't be written: No such file"),
        (["--out", "."], "is a folder"),
        (["--out", "text.txt"], "would overwrite the text"),
        (["--encoding", "rot13"], "no text encoding called 'rot13'"),
        (["--steps", "0"], "number of steps must be a positive"),
        (["--seconds", "nan"], "--seconds must be a positive"),
        (["--seconds", "-1"], "--seconds must be a positive"),
        (["--context", "0"], "at least 2"),
        (["--context", "100000"], "too short"),
        (["--heads", "3"], "shared equally among 3 heads"),
        (["--experts", "1"], "from 2 to 64 experts, not 1"),
        (["--experts", "-2"], "from 2 to 64 experts, not -2"),
        (["--experts", "65"], "from 2 to 64 experts, not 65"),
        (["--experts", "4", "--experts-used", "5"], "can't use 5 of 4 experts"),
        (["--experts", "4", "--experts-used", "0"], "experts used must be a positive"),
        (["--experts-used", "2"], "--experts-used needs --experts"),
        (["--resume", "text.txt", "--experts-used", "1"], "--experts-used can't be used with"),
        (["--width", "1000000"], "GB of memory"),
        (["--width", "9" * 400], "width is absurdly large"),
        (["--batch-tokens", "9" * 400], "batch size"),
        (["--seed", "-1"], "seed must be from 0"),
        (["--device", "abacus"], "no 'abacus' device"),
        (["--resume", "text.txt"], "not a safetensors file"),
        (["--resume", "missing"], "can't be read"),
        (["--resume", "text.txt", "--width", "8"], "--width can't be used with --resume"),
    ],
)
def test_bad_options_are_refused_before_training(train, monkeypatch, options, cause):
    monkeypatch.setattr(Trainer, "step", lambda *_: pytest.fail("it began to train"))
    with pytest.raises(InputError, match=cause):
        train(*options, size=[])
    assert [path.name for path in Path().iterdir()] == ["text.txt"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows can't send Ctrl-C to one process")
@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_ctrl_c_or_sigterm_saves_the_model_so_far(text, number, code):
    launcher = Path(__file__).parents[2] / "launch.py"
    options = ["text.txt", "--out", "out.safetensors", "--seconds", "120", *SMALL]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen([sys.executable, launcher, "train", *options], **pipes) as process:
        assert any("loss" in line for line in process.stderr)
        process.send_signal(number)
        output, messages = process.communicate(timeout=60)
    report = json.loads(output)
    assert process.returncode == code
    assert "Traceback" not in messages
    assert report["steps"] == saved().steps > 0
    assert report["val_loss"] == pytest.approx(saved_loss(text), abs=1e-3)
