"""A text is read as it was written, or refused with the cause."""

import random

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from engine.errors import InputError
from engine.training.text_files import MOST_BYTES, decode, decode_exactly, read_file

SENTENCES = {
    "ru": "Старый мельник каждое утро открывал окно и долго смотрел на реку.",
    "zh": "老人每天早上打开窗户，静静地看着门前的小河，然后才开始工作。",
    "zh-Hant": "老人每天早上打開窗戶，靜靜地看著門前的小河，然後才開始工作。",
    "ja": "年老いた粉屋は毎朝窓を開けて、しばらく川を眺めていました。",
    "ko": "늙은 방앗간 주인은 매일 아침 창문을 열고 오랫동안 강을 바라보았다.",
    "pl": "Stary młynarz każdego ranka otwierał okno i długo śledził płynącą rzekę.",
    "cs": "Starý mlynář každé ráno otevřel okno a dlouho se díval na řeku.",
    "hu": "Az öreg molnár minden reggel kinyitotta az ablakot, és sokáig nézte a hűs folyót.",
    "lt": "Senas malūnininkas kas rytą atidarydavo langą ir ilgai žiūrėdavo į upę.",
    "he": "הטוחן הזקן פתח בכל בוקר את החלון והביט זמן רב בנהר.",
    "el": "Ο γέρος μυλωνάς άνοιγε κάθε πρωί το παράθυρο και κοίταζε το ποτάμι.",
    "tr": "Yaşlı değirmenci her sabah pencereyi açar ve uzun süre ırmağa bakardı.",
    "fr": "Le vieux meunier ouvrait sa fenêtre à l’aube, près de la rivière gelée.",
}
SAVED_AS = {
    "ru": ["cp1251", "koi8-r", "cp866", "iso8859-5", "utf-16-le"],
    "zh": ["gbk", "utf-16-le"],
    "zh-Hant": ["big5"],
    "ja": ["shift_jis", "euc_jp", "iso2022_jp"],
    "ko": ["euc_kr"],
    "pl": ["cp1250", "iso8859-2"],
    "cs": ["cp1250"],
    "hu": ["cp1250"],
    "lt": ["cp1257"],
    "he": ["cp1255"],
    "el": ["cp1253"],
    "tr": ["cp1254"],
    "fr": ["cp1252", "mac_roman", "utf-16-le", "utf-16-be", "utf-32-le"],
}
WESTERN = [
    "Hi",
    "plain words\non two lines\n",
    "café\n",
    'title = "It’s 5 €"\n',
    "€5 for the blo€d orange, and my daughtßr\n",
    "Zoë’s “naïve” café — crème brûlée, 5 €.\nÀ bientôt, señor Müller…\n",
    "Größe, Übermaß und Käse.\nÉté à Besançon.\n" * 200,
    "only one accent in a long text\n" * 10_000 + "déjà\n",
]


def story(language):
    return "".join(f"{number}. {SENTENCES[language]}\n" for number in range(40))


@pytest.mark.parametrize(
    ("language", "encoding"), [(key, name) for key, names in SAVED_AS.items() for name in names]
)
def test_an_older_encoding_reads_like_its_utf_8_twin(language, encoding):
    data = story(language).encode(encoding)
    read = decode(data, "file")
    assert read.text == story(language) == data.decode(read.encoding)


@pytest.mark.parametrize(
    ("data", "name"),
    [
        (b"plain", "ASCII"),
        ("é".encode(), "UTF-8"),
        ("é".encode("utf-8-sig"), "UTF-8"),
        ("plain".encode("utf-16"), "UTF-16"),
        (story("ru").encode("cp1251"), "Windows-1251"),
    ],
)
def test_the_encoding_is_named(data, name):
    assert decode(data, "file").encoding == name


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_a_text_reads_the_same_however_it_was_saved(encoding, line_end):
    for text in WESTERN:
        assert decode(text.replace("\n", line_end).encode(encoding), "file").text == text


def test_decomposed_accents_are_composed_for_training_only():
    assert decode("cafe\u0301".encode(), "file").text == "café"
    assert decode_exactly("cafe\u0301\r\n".encode(), "file", 100) == "cafe\u0301\r\n"


LOOKALIKES = [
    "\x1b[32mgreen\x1b[0m",
    "a ~{<:Ky2;S{#,NpJ)l6HK!#~} b",
    "C+AGE-x +ZeVnLIqe-",
    "+/v8 ",
    "GIF89a",
    '<meta charset="koi8-r">',
    '<?xml version="1.0" encoding="shift_jis_2004"?>\\~',
    "# coding: cp037\n",
    "巨驹临扛",
    "Ã©",
    "\ufffd",
    "\n",
]
pieces = st.text(st.characters(categories=["L", "M", "N", "P", "S"])) | st.sampled_from(LOOKALIKES)


@settings(derandomize=True, deadline=None, database=None, max_examples=500)
@given(st.lists(pieces).map("".join).filter(str.strip))
@example("x" * 300_000 + "Ж")
def test_any_utf_8_is_read_exactly(text):
    assert decode_exactly(text.encode(), "file", MOST_BYTES) == text


@pytest.mark.parametrize("language", SENTENCES)
@pytest.mark.parametrize("opening", ["", "\ufeff", "Mostly English. " * 2000], ids=len)
def test_a_stray_byte_is_named_with_its_line(language, opening):
    data = (opening + story(language)).encode().replace(b"\n25.", b"\n25\x92.")
    with pytest.raises(InputError, match=r"not all UTF-8: line 26 has a stray byte \(0x92\)"):
        decode(data, "file")


def test_a_zero_byte_is_named_with_its_line():
    with pytest.raises(InputError, match="zero byte on line 26"):
        decode(story("ru").replace("25.", "25\0").encode(), "file")


def test_a_file_cut_inside_a_character_is_refused():
    with pytest.raises(InputError, match="line 40 has a stray byte"):
        decode(story("zh").encode()[:-2], "file")


def test_a_stated_encoding_is_used_and_must_fit():
    assert decode("€5".encode("cp1252"), "file", encoding="cp1252").text == "€5"
    with pytest.raises(InputError, match=r"not all ASCII: line 2 has a stray byte \(0x80\)"):
        decode(b"costs\n\x805", "file", encoding="ascii")
    with pytest.raises(InputError, match="no text encoding called 'klingon'"):
        decode(b"text", "file", encoding="klingon")


@pytest.mark.parametrize(
    ("content", "kind"),
    [(rb"{\rtf1\ansi Le caf\'e9\par}", "Rich Text"), (b"%PDF-1.4\n1 0 obj\n<< >>\n", "PDF")],
)
def test_a_document_is_not_taken_for_its_text(content, kind):
    with pytest.raises(InputError, match=f"is a {kind}.* not plain text"):
        decode(content, "file")


@pytest.mark.parametrize("content", [b"", b" \r\n\t", b"\xef\xbb\xbf", b"\xff\xfe"])
def test_an_empty_file_is_refused(content):
    with pytest.raises(InputError, match=r"notes\.txt is empty"):
        decode(content, "notes.txt")


def test_binary_files_are_refused():
    rng = random.Random(0)
    noise = [rng.randbytes(size) for size in (200, 201, 1000, 50_000) for _ in range(25)]
    picture = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + noise[0]
    for content in (*noise, picture, bytes(500), bytes(range(256)) * 8, bytes(range(1, 32)) * 20):
        with pytest.raises(InputError, match="binary"):
            decode(content, "file")


def test_a_large_or_missing_file_is_refused(tmp_path):
    path = tmp_path / "large.txt"
    with pytest.raises(InputError, match="can't be read: No such file"):
        read_file(path)
    with path.open("wb") as file:
        file.truncate(MOST_BYTES + 1)
    with pytest.raises(InputError, match=r"too large.* 20 MB"):
        read_file(path)
