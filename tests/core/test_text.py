import pytest

from regulars.core.text import decode, encoding_of


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("text", ['name = "Café “Zoë”"\r\n', "plain"])
def test_text_comes_back_without_its_mark_and_can_be_written_as_it_was(text, encoding):
    found, its_encoding = decode(data := text.encode(encoding))
    assert found == text
    assert data.endswith(found.encode(its_encoding))


@pytest.mark.parametrize("data", [b"", b"\xef\xbb\xbf"])
def test_an_empty_file_is_empty_text_and_no_warning(data, caplog):
    assert (decode(data)[0], caplog.records) == ("", [])


WESTERN = (
    "Caffè latte|à la carte|Tiramisù|Açaí|Pâté|£5.00|5,00 €|Ben’s|½ pint|Größe|Þór|ÄÖÜ|Œuf|2× Mug|Åsa Öberg|Ñ|¥500"
)


@pytest.mark.parametrize("copies", [1, 300])
@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        *(("cp1252", name) for name in [*WESTERN.split("|"), WESTERN]),
        ("cp1251", "Борщ|Чай|Пельмени"),
        ("cp1251", "Салат Цезарь"),
        ("cp1253", "Σουβλάκι|Καφές|Χωριάτικη σαλάτα"),
        ("cp932", "醤油ラーメン|寿司の盛り合わせ|おにぎり"),
        *((encoding, "Борщ|Caffè") for encoding in ("utf-8", "utf-16", "utf-32")),
    ],
)
def test_a_few_names_among_much_ascii_come_back_as_written(encoding, names, copies):
    text = "".join(f"{n},ann.lee{n}@mail.example,{name},5.00\r\n" for n in range(copies) for name in names.split("|"))
    assert decode(text.encode(encoding))[0] == text


def test_a_named_encoding_does_not_spoil_a_file_in_unicode():
    for encoding in ("cp1250", "utf-8", "utf-16"):
        data = "Żurek,Łosoś".encode(encoding)
        assert data.decode(encoding_of(data, "cp1250")) == "Żurek,Łosoś"
    assert encoding_of("Tea,5".encode("utf-16-le"), "utf-16le") == "utf-16-le"
