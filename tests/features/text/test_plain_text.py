import pytest

from deadpan.features.text.spelling import plain_text


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("It\u2019s \u201cfine\u201d\u2026", 'It\'s "fine"...'),
        ("makes sense 🙄", "makes sense"),
        ("good👍🏽job ❤️", "good job"),
        ("Oh, tHiNk Of ThE cHiLdReN", "oh, think of the children"),
        ("My WiFi at the café", "My WiFi at the café"),
    ],
)
def test_todays_typing_is_spelt_plainly(typed, plain):
    assert plain_text(typed) == plain
