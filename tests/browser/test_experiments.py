"""Each experiment is performed in the browser, and a shown number is computed another way."""

import math
import re
from collections import Counter
from itertools import pairwise

import pandas
import pytest
import torch
import torch.nn.functional as F
from playwright.sync_api import expect
from pytest import approx
from sklearn.decomposition import PCA

from tests.browser.oracle import assert_close, number_after, reference, run, worked

TEXT = "The teacher asked the class to read the"
MARY = "When Mary and John went to the store, John gave a drink to"


@pytest.fixture(scope="module")
def truth(server):
    return run(TEXT)


@pytest.fixture
def gpt2(at):
    return lambda stage, **view: at(stage, **{"model": "gpt2", "text": TEXT, **view})


def table():
    return reference()[0].transformer.wte.weight


def row_of(word):
    return table()[reference()[1].encode(word)[0]]


def off_card(user, number=0):
    return user.page.locator(".gf-pair").nth(number).locator(".gf-card").nth(1).inner_text()


def assert_best(shown, chances):
    assert reference()[1].decode(chances.argmax()).replace(" ", "·") in shown
    assert float(re.search(r"([\d.]+)%", shown)[1]) == approx(100 * chances.max().item(), abs=0.06)


def revealed(user, option, tab="Exercises"):
    user.tab(tab)
    assert not user.page.get_by_role("tabpanel").locator(".gf-takeaway").count()
    user.page.get_by_role("tabpanel").get_by_role("button", name=option, exact=True).click()
    return user.settle().page.get_by_role("tabpanel").locator(".gf-takeaway").inner_text()


def silenced(head):
    return lambda x: x.index_fill(-1, torch.arange(head * 64, head * 64 + 64), 0)


def test_overview(gpt2, truth):
    user = gpt2("overview", layer=3)
    picture = user.figure("overview")
    assert "3.49%" in picture.inner_text()
    picture.get_by_role("button", name="Follow “asked”").hover()
    bright = picture.locator("[data-lane]:not(.gf-dimmed)").all()
    assert {shape.get_attribute("data-lane") for shape in bright} == {"2"}
    user.tab("Follow a token")
    assert worked(user, "After the last block") == approx(truth.hidden[-1, -1, 0].item(), abs=1e-3)
    user.tab("Its size")
    mlps = sum(p.numel() for name, p in reference()[0].named_parameters() if ".mlp." in name)
    assert user.drawn("parameters", "x")[0] == mlps
    user.tab("Compare models").page.get_by_role("slider", name="From 2017 to today").press("End")
    user.page.get_by_role("button", name="See it in tiny-experts").first.wait_for()
    user.settle()
    assert "124,439,808" in user.click("Show every model's sizes", "switch").text
    mute = {f"h.{n}.attn.c_proj": lambda _, out: out * 0 for n in range(12)}
    alone = run(TEXT, after=mute).chances
    assert_best(off_card(user.tab("Break it"), 1), alone)
    left = number_after(user.text, "with no positions,")
    assert left == approx(100 * alone[truth.chances.argmax()].item(), abs=0.011)
    assert_best(revealed(user, "·book", "Predict").partition("gives")[2], alone)
    user.click("Add the next token →")
    assert user.view["text"] == TEXT + " book"
    picture.get_by_role("button", name="Follow “asked”").click()
    picture.get_by_role("button", name="Open block 3").click(position={"x": 4, "y": 4})
    user.settle()
    assert "/attention?" in user.page.url and user.view["token"] == "2"


def test_tokenizer(gpt2):
    user = gpt2("tokenizer", text="Hey, this is a quick test")
    ids = user.page.locator(".gf-cutting").locator(".gf-chip small").all_inner_texts()
    assert ids == ["10814", "11", "428", "318", "257", "2068", "1332"]
    user.click("Compare other ways to cut it", "switch")
    assert "is lost: case" in user.text and "one input" in user.text
    user.type("the dog sat; the fox sat. banana bandana", "Training text")
    assert "different ids" in user.text
    user.tab("Glue pieces together").send(merges=1)
    chunks = ["the", " dog", " sat", ";", " the", " fox", " sat", ".", " banana", " bandana"]
    most = Counter(pair for chunk in chunks for pair in pairwise(chunk)).most_common(1)[0][1]
    assert number_after(user.text, "the text takes") == len("".join(chunks)) - most
    user.tab("How GPT-2 cuts a word").type(" tokenization", "Word (a space before it counts)")
    assert ", ".join(map(str, reference()[1].encode(" tokenization"))) in user.text
    user.tab("Languages")
    assert user.drawn("languages", "y")[3] == len(reference()[1].encode("Дети играют в саду."))
    assert 2 <= len(reference()[1].encode("Unbelievably")) <= 5
    assert revealed(user, "Two to five pieces").startswith("Right")
    assert "4,001 tokens" in user.type("word " * 4000).text
    assert "takes 20,000" in user.type("word " * 4000 + "!").text


def test_embeddings(gpt2, truth):
    user = gpt2("embeddings", words="none").click("How the map is made", "switch")
    rows = table()[list(dict.fromkeys(truth.ids.tolist()))]
    expected = torch.tensor(PCA(2).fit_transform(rows.numpy()))
    assert_close([abs(x) for x in user.drawn("embedding-map", "x")], expected[:, 0].abs())
    assert number_after(user.text, "column 0 holds") == approx(row_of(" the")[0].item(), abs=1e-3)
    for view in ("PCA 3D", "t-SNE"):
        user.page.get_by_role("radio", name=view, exact=True).click()
        user.page.wait_for_timeout(200)
        assert len(user.settle().drawn("embedding-map", "z" if "3D" in view else "x")) == len(rows)
    user.tab("Neighbours").type("pizza", "A word (or leave empty for the chosen token)")
    cosines = F.cosine_similarity(table(), row_of(" pizza")[None])
    assert_close(user.drawn("neighbours", "x"), cosines.topk(11).values[1:])
    assert worked(user, "Cosine") == approx(0.60, abs=0.005)
    assert "is several tokens" in user.type("unbelievabl pizza", "Words to compare").text
    assert "nearest to ·queen" in user.tab("Sums with words").click("king − man + woman").text
    assert "nearest to ·sushi" in user.click("pizza − Italy + Japan").text
    user.tab("Turning it up")
    assert_close(user.drawn("scaling", "y", 1), table()[truth.ids].norm(dim=1) * 768**0.5)
    user.tab("Two meanings")
    cricket, lit = (run(text).hidden[:12, -1] for text in ("The cricket match", "She lit a match"))
    assert_close(user.drawn("senses", "y")[:12], F.cosine_similarity(cricket, lit))
    assert revealed(user, "·a").startswith("Right")


def test_positions(gpt2, truth):
    user = gpt2("positions")
    drawn = torch.tensor(user.drawn("places", "z"))  # each column is one of the table's
    columns = reference()[0].transformer.wpe.weight[:8].T
    assert (drawn.T[:, None] - columns).abs().amax(dim=2).amin(dim=1).max() < 1e-6
    user.click("Show another way to make patterns", "switch").click_point(
        "waves", 9, 5, y_axis="yaxis2"
    )
    assert worked(user, "Height of the wave") == approx(math.cos(9 / 10000 ** (4 / 64)), abs=1e-3)
    user.page.get_by_role("slider", name="Slowness").fill("2")
    assert user.settle().drawn("waves", "z")[4][9] == approx(
        math.sin(9 / 100 ** (4 / 64)), abs=1e-5
    )
    assert_close(user.drawn("input", "z", 2), truth.hidden[0, :, :96])
    learned = reference()[0].transformer.wpe.weight
    user.tab("Each place's pattern")
    assert_close(user.drawn("fingerprint", "y", 1), F.cosine_similarity(learned[:64], learned[7:8]))
    assert_close(user.tab("Designed or learned").drawn("table-1", "z"), learned[:128, :96].T)
    user.tab("Cat and mouse")
    one, two = (run(t).hidden[-1] for t in ("the cat chased the mouse", "the mouse chased the cat"))
    assert_close(
        user.drawn("swap", "y"), (one - two[[0, 4, 2, 3, 1]]).norm(dim=1) / one.norm(dim=1)
    )
    assert max(user.drawn("swap", "y", 3)) < 1e-4 < max(user.drawn("swap", "y", 2))
    assert_best(off_card(user), run(TEXT, after={"wpe": lambda _, out: out * 0}).chances)
    assert "9,646.6" in user.tab("The formula's size").text
    assert revealed(user, "Yes").startswith("Right")


def test_attention(gpt2, truth):
    user = gpt2("attention").click("Show every head", "switch")
    user.figure("all-heads").locator(".gf-target").nth(5 * 12 + 3).click()
    weights = truth.attention[5, 3]
    assert_close(user.settle().drawn("attention", "z"), weights.masked_fill(weights == 0, math.nan))
    user.click_point("attention", 2, 6)
    assert {name: user.view[name] for name in ("layer", "head", "token", "key")} == {
        "layer": "5",
        "head": "3",
        "token": "6",
        "key": "2",
    }
    q, k, v = truth.outputs["h.5.attn.c_attn"].view(-1, 3, 12, 64)[:, :, 3].unbind(1)
    assert worked(user, "Match") == approx((q[6] @ k[2]).item(), abs=0.01)
    assert worked(user, "Share") == approx(100 * weights[6, 2].item(), abs=0.06)
    assert number_after(user.text, "which gets") == approx(100 * weights[6].max().item(), abs=0.06)
    user.tab("Step by step")
    for step, numbers in (("dot_products", q @ k.T), ("scores", q @ k.T / 8)):
        cell = user.send(step=step).figure("step").locator('[data-name="cell 6 2"]')
        expect(cell).to_have_text([f"{numbers[6, 2]:.1f}".replace("-", "−")])
    for step, numbers in (
        ("output", weights @ v),
        ("concatenate", truth.inputs["h.5.attn.c_proj"]),
        ("project", truth.outputs["h.5.attn.c_proj"]),
    ):
        with user.page.expect_download() as download:
            user.send(step=step).figure("step").get_by_role("button", name="as CSV").click()
        assert_close(pandas.read_csv(download.value.path())["value"].tolist(), numbers.flatten())
    used = torch.ones(11, 11).tril() * (torch.arange(11) < 8)
    assert_close(user.tab("What is hidden").drawn("mask-used", "z"), used)
    user.tab("Why scale down?").page.get_by_role("slider", name="d_k").fill("9")
    scaled, bare = (torch.tensor(user.settle().drawn("saturation", "y", n)) for n in (0, 1))
    assert bare.max() > 0.999 and scaled.max() < 0.5
    assert_close(bare.tolist(), (scaled.log() * 1024**0.5).softmax(0))  # the same query's scores
    user.tab("Another sentence").type("She lit a match", "Second prompt")
    assert_close(user.drawn("compare-second", "z")[-1], run("She lit a match").attention[5, 3, -1])
    best = truth.attention[6, 3, 6].argmax().item()
    user.tab("Exercises").click(f"(place {best})", exact=False)
    assert "Right." in user.text


def test_heads_are_found_and_ranked(gpt2):
    user = gpt2("attention", text=MARY, tab="find")
    listed = user.page.get_by_role("tabpanel").locator("td button")
    assert listed.first.inner_text() == "Block 4, head 11"
    user.send(habit="induction")
    heads = (5, 5), (7, 10), (6, 9), (5, 1), (7, 2)
    assert set(listed.all_inner_texts()) == {f"Block {n}, head {head}" for n, head in heads}
    user.send(layer=10, head=7).tab("Switch heads off").send(rank=1)
    intact, without = run(MARY).chances, run(MARY, {"h.10.attn.c_proj": silenced(7)}).chances
    assert_best(off_card(user), without)
    change = 100 * (without - intact)[intact.argmax()].item()
    assert user.drawn("ranking", "z")[10][7] == approx(change, abs=0.02)


def test_feed_forward(gpt2, truth):
    user = gpt2("feed_forward", layer=9, token=4)
    before, after = truth.outputs["h.9.mlp.c_fc"], truth.outputs["h.9.mlp.act"]
    user.tab("Every token").click_point("neurons", 10, 2)
    assert user.view["token"] == "2"
    squares = user.tab("One token").figure("network").locator('[data-name="neurons"]')
    squares.click(position={"x": 24, "y": 6})
    neuron = int(user.settle().view["neuron"])
    assert 0 < neuron < 8
    assert worked(user, "Its total") == approx(before[2, neuron].item(), abs=2e-3)
    assert worked(user, "After GELU") == approx(after[2, neuron].item(), abs=2e-3)
    assert_close(user.drawn("one-token", "y", 3), truth.outputs["h.9.mlp.c_proj"][2])
    shares = [(truth.outputs[f"h.{n}.mlp.c_fc"] > 0).float().mean() for n in range(12)]
    assert_close(user.tab("How many fire?").drawn("sparsity", "y"), shares)
    assert_close(user.tab("One neuron").drawn("neuron", "y"), after[:, neuron])
    linear = run(TEXT, after={"h.9.mlp.act": lambda given, _: given[0]})
    user.tab("Why filter?")
    assert_close(user.drawn("collapse", "x"), linear.outputs["h.9.mlp.c_proj"][2])
    assert_best(off_card(user), linear.chances)
    assert "5 through attention, 0 through the feed-forward" in user.tab("Each token alone").text
    share = 100 * (truth.outputs["h.6.mlp.c_fc"][2] > 0).float().mean().item()
    assert number_after(revealed(user, "Over 60%"), "”.") == approx(share, abs=0.1)


def test_layer_norm(gpt2, truth):
    user = gpt2("layer_norm", layer=4).click("Show the arithmetic", "switch")
    x, norm = truth.inputs["h.4.ln_1"], reference()[0].transformer.h[4].ln_1
    assert_close(user.tab("Every token").drawn("statistics", "y"), x.std(dim=1, correction=0))
    user.tab("All its numbers")
    user.page.get_by_role("button", name="·class").click()
    assert worked(user.settle(), "Variance") == approx(x[4].var(correction=0).item(), abs=2e-3)
    assert_close(user.drawn("norm-steps", "y", 4), truth.outputs["h.4.ln_1"][4])
    assert_close(
        user.tab("Block by block").drawn("spread-depth", "y"),
        truth.hidden[:12, 0].std(dim=1, correction=0),
    )
    assert_close(user.tab("What it learns").drawn("gamma-beta", "y"), norm.weight)
    both = torch.cat([x, run("The dog sat").inputs["h.4.ln_1"]])
    alone, together = (F.batch_norm(rows, None, None, training=True) for rows in (x, both))
    assert_close(
        user.tab("Why each alone?").drawn("batch-norm", "y", 1),
        (together[:8] - alone).norm(dim=1),
        0.01,
    )
    assert max(user.drawn("batch-norm", "y")) < 1e-5
    bare = run(
        TEXT, after={f"h.{n}.ln_{i}": lambda given, _: given[0] for n in range(2) for i in (1, 2)}
    )
    assert_close(
        user.tab("No norms").drawn("growth", "y", 1)[:3],
        bare.hidden[:3].norm(dim=2).quantile(0.5, dim=1),
    )
    assert revealed(user, "It hardly changes").startswith("Right")


def test_block(gpt2, truth):
    user = gpt2("block", layer=2).click("Show the arithmetic", "switch")
    model = reference()[0]
    assert worked(user, "Sum") == approx(truth.inputs["h.2.ln_2"][-1, 0].item(), abs=2e-3)
    added = [truth.outputs[f"h.{n}.attn.c_proj"][-1].norm() for n in range(12)]
    assert_close(user.drawn("contributions", "y"), added)
    early = model.lm_head(model.transformer.ln_f(truth.hidden[:12])).softmax(-1).amax(-1)
    assert_close(user.tab("A guess forms").drawn("lens", "z")[:12], early)
    result = model(
        inputs_embeds=table()[truth.ids][None].requires_grad_(), output_hidden_states=True
    )
    loss = -result.logits[0, -1].log_softmax(-1).max()
    gradients = torch.autograd.grad(loss, result.hidden_states[:12])
    assert_close(user.tab("Why add?").drawn("gradients", "y"), [g.norm() for g in gradients])
    silent = (
        run(TEXT, after={f"h.2.{part}": lambda _, out: out * 0}) for part in ("attn.c_proj", "mlp")
    )
    left = re.findall(r"([\d.]+)% without", revealed(user, "Attention"))[:2]
    expected = [100 * each.chances[truth.chances.argmax()] for each in silent]
    assert_close(list(map(float, left)), expected, 2e-3)
    user.tab("Switchboard").page.get_by_text("Switch off feed-forward network in block 2").click()
    user.page.wait_for_timeout(200)
    user.settle().click("Next token", "link")
    muted = run(TEXT, after={"h.2.mlp": lambda _, out: out * 0}).chances
    assert_close(user.drawn("probabilities", "x")[:10], muted.topk(10).values, 1e-4)
    assert "Switched off:" in user.text
    user.click("Switch all back on")
    assert_close(user.drawn("probabilities", "x")[:10], truth.chances.topk(10).values, 1e-4)


def test_next_token(gpt2, truth):
    user = gpt2("next_token")
    model, tokenizer = reference()
    best = truth.chances.topk(10).values
    assert_close(user.drawn("probabilities", "x"), [*best, 1 - best.sum()], 1e-4)
    assert number_after(user.text, "entropy was") == approx(
        -(truth.chances * truth.chances.log2()).sum().item(), abs=0.01
    )
    user.send(temperature=0.7, top_k=5, top_p=0.6)
    top = (truth.logits[-1] / 0.7).topk(5).values.softmax(-1)
    kept = top[: int((top.cumsum(0) < 0.6).sum()) + 1]
    kept = F.pad(kept / kept.sum(), (0, 10 - len(kept)))
    assert_close(user.drawn("pipeline", "x", 3), kept)
    drawn = torch.tensor(user.tab("Draw 1,000").drawn("draws", "y", 1))
    assert drawn.sum() == 1000 and ((drawn[:10] - 1000 * kept).abs() <= 130 * kept.sqrt()).all()
    greedy = model.generate(truth.ids[None], max_new_tokens=20, do_sample=False)[0, 8:]
    assert tokenizer.decode(greedy).strip() in user.tab("Three temperatures").text
    losses = F.cross_entropy(truth.logits[:-1], truth.ids[1:], reduction="none")
    assert_close(user.tab("Surprise").drawn("surprise", "y")[1:], losses)
    assert number_after(user.text.partition("like choosing among")[2], "=") == approx(
        losses.mean().exp().item(), abs=0.02
    )
    assert_best(
        user.tab("Another prompt").text.partition("The second")[2],
        run("The mouse chased the cat and the").chances,
    )
    assert revealed(user, "Yes").startswith("Right")
    user.send(temperature=0, count=4).tab("Let it write")
    user.page.get_by_role("tabpanel").locator("button.gf-chip").nth(1).click()
    user.settle().page.get_by_role("tabpanel").locator(".gf-row button").nth(1).click()
    rival = tokenizer.decode(run(TEXT + " book").chances.topk(2).indices[1])
    assert user.settle().view["text"] == f"{TEXT} book{rival}"


def test_bert_fills_the_mask(at, load_model):
    load_model("bert")
    text = "The capital of France is [MASK]."
    user = at("next_token", model="bert", text=text)
    chances = run(text, name="bert").logits[6].softmax(-1)
    assert_close(user.drawn("probabilities", "x")[:10], chances.topk(10).values)
    assert "[CLS]" in user.text
    assert user.click("paris").view["text"] == "The capital of France is paris."
    user.send("embeddings", tab="context")
    assert_close(user.drawn("senses", "y")[::4], [0.95, 0.52, 0.43, 0.25], 0.006)


def test_rotation_keeps_the_score(at, load_model):
    load_model("smollm2")
    user = at("positions", model="smollm2", text=TEXT, tab="rotation", layer=3, head=4, key=5)
    product, later = (
        number_after(user.text, words) for words in ("Their match is", "where they stand, and")
    )
    assert product == approx(later, abs=0.011)
    user.send("attention", key=5)
    assert worked(user, "Match") == approx(product, abs=0.011)
    assert_close(user.drawn("attention", "z")[-1], run(TEXT, name="smollm2").attention[3, 4, -1])


def test_translating_word_by_word(at):
    user = at("next_token", model="tiny-translator", text="The dog ate the pizza")
    for word in (
        "inu (dog)",
        "ga (subject)",
        "piza (pizza)",
        "o (object)",
        "tabeta (ate)",
        "<EOS>",
    ):
        assert user.page.locator(".st-key-hero .gf-row button").first.inner_text() == word
        user.click(word)
    assert "Write it again" in user.text
    user.send("attention")
    assert torch.tensor(user.drawn("attention", "z")).shape == (6, 5)
    assert torch.tensor(user.click("Encoder reads").drawn("attention", "z")).shape == (5, 5)
