import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from khata.core.text import normalized


@given(st.sampled_from(["NFC", "NFKC"]), st.lists(st.text(max_size=20)), st.integers(1, 40))
def test_words_are_normalised_as_the_standard_library_does(form, words, repeats):
    text = " ".join([*words, "Cafe\u0301"] * repeats)
    assert normalized(form, text) == unicodedata.normalize(form, text)


def test_nothing_is_lost_from_text_with_no_spaces():
    assert normalized("NFC", "₹" * 1000) == "₹" * 1000
