import pytest

from regulars.core.text import decode


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("text", ['name = "Café “Zoë”"\r\n', "plain"])
def test_text_comes_back_without_its_mark_and_can_be_written_as_it_was(text, encoding):
    found, its_encoding = decode(data := text.encode(encoding))
    assert found == text
    assert data.endswith(found.encode(its_encoding))


@pytest.mark.parametrize("data", [b"", b"\xef\xbb\xbf"])
def test_an_empty_file_is_empty_text_and_no_warning(data, caplog):
    assert (decode(data)[0], caplog.records) == ("", [])
