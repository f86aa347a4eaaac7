"""Every comment here is invented."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deadpan.features.text.cleaning import clean, tone_of


def read(body):
    cleaned = clean(body)
    return cleaned.marker, tone_of(body, cleaned)


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ("A fine plan. /s\n\nEdit: I am off.", "A fine plan. Edit: I am off."),
        ("They never lie /s Anyway, it rains.", "They never lie Anyway, it rains."),
        ("They never lie /s but it rains", "They never lie but it rains"),
        ("Top coach /s obviously", "Top coach"),
        ("Cheap, too!\n\n(/s if that wasn't clear)", "Cheap, too!"),
        ("A humble (/s) opinion", "A humble opinion"),
        ("That helps /sarc", "That helps"),
        ("That helps </sarcasm>", "That helps"),
        ("More queues s/", "More queues"),
        ("How daring.\n\nEDIT: I forgot the /s", "How daring."),
        ("How daring. (Obligatory /s)", "How daring."),
        ("Nice day ^(/s)", "Nice day"),
        ("Nice day 😀/s", "Nice day 😀"),
        ("Of course not /s", "Of course not"),
        ("Oh no /s", "Oh no"),
        ("Nobody would do that /s", "Nobody would do that"),
        ("We only reached 6 GHz /s", "We only reached 6 GHz"),
        ("Time for plan A /s", "Time for plan A"),
    ],
)
def test_an_authors_own_marker_counts_and_is_cut_with_its_gloss(body, text):
    assert read(body) == (True, "sarcasm")
    assert clean(body).text == text


@pytest.mark.parametrize(
    "body",
    [
        "You left out the /s",
        "Here, you dropped this: /s",
        'Try a "/s" next time',
        "Most people end those with /s",
        "Since /s means nothing now, I gave up",
        "Was that /s?",
        "My mistake.\n\nEdit: I missed your /s",
        "/s",
        "The disk reads 550 MB /s",
        "It falls at 9 m /s",
        "Type rmdir /s /q old",
        "Use setup.exe /s",
        '[The ending] (/s "it was a dream")',
        "What does /j mean?",
    ],
)
def test_a_mention_a_unit_a_switch_or_a_spoiler_has_no_tone(body):
    assert read(body) == (False, None)


@pytest.mark.parametrize(
    ("body", "tone", "text"),
    [
        ("I loved it. Not /s", "serious", "I loved it."),
        ("I loved it (no /s)", "serious", "I loved it"),
        ("I loved it and this is not /s", "serious", "I loved it and"),
        ("Well played /srs", "serious", "Well played"),
        ("How does it work? /gen", "serious", "How does it work?"),
        ("I'd trade my car for it /j", "joke", "I'd trade my car for it"),
        ("The dog is in charge /HJ", "joke", "The dog is in charge"),
        ("bUt WhAt AbOuT tHe EcOnOmY", "mocking", "bUt WhAt AbOuT tHe EcOnOmY"),
        ("They call it oPtImIsAtIoN", "mocking", "They call it oPtImIsAtIoN"),
        ("My iPad lost WiFi on GoFundMe", None, "My iPad lost WiFi on GoFundMe"),
        ("I play PoE, LoL, WoW and DotA", None, "I play PoE, LoL, WoW and DotA"),
        ("> tHeY sAiD tHiS\n\nI disagree", None, "I disagree"),
    ],
)
def test_other_tones(body, tone, text):
    assert read(body) == (False, tone)
    assert clean(body).text == text


@given(
    st.lists(st.sampled_from(["cats", "like", "warm", "rooms", "Sure,", "fine."]), min_size=1),
    st.sampled_from(["/s", "/j", "/hj", "/srs", "/gen", "(/s)", "/s obviously", "(not /s)"]),
)
def test_no_tag_reaches_the_model(words, tag):
    plain = " ".join(words)
    assert clean(f"{plain} {tag}").text == clean(plain).text


def test_the_reference_lines(real_data):
    for line in (real_data.parent / "inputs/markers.ndjson").read_text().splitlines():
        row = json.loads(line)
        assert read(row["body"]) == (row["want_marker"], row["want_tone"]), row["id"]
