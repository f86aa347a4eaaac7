"""Language models as services really answer. Each stand-in follows one service's known ways."""

import json

import pytest

from deadpan.errors import UserError
from deadpan.messages.grade import Grade, Question
from deadpan.worker.config.loading import load_settings
from deadpan.worker.grading.client import ChatClient
from tests.harness.loopback_llm import KEY
from tests.harness.watching import Hurried

SARCASM = Question("gardening", None, None, "Lovely weather.")
OTHER = Question("gardening", None, None, "It rained.")
ANSWER = '{"grade": 3, "hostile": true}'


@pytest.fixture
def client(llm):
    return ChatClient(load_settings(), Hurried())


def error(status, message, **fields):
    return status, {"error": {"message": message, **fields}}


@pytest.mark.parametrize(
    "refused",
    [
        lambda request: "temperature" in request,
        lambda request: request.get("response_format", {}).get("type") == "json_schema",
        lambda request: "enum" in json.dumps(request),
    ],
    ids=["temperature", "json_schema", "integer enums"],
)
def test_a_service_that_refuses_an_option_is_asked_plainly_from_then_on(client, llm, refused):
    llm.reply = lambda request: refused(request) and error(400, "Not supported.", param=None)
    assert [client.ask(SARCASM), client.ask(OTHER)] == [Grade(4, False), Grade(0, False)]
    assert len(llm.requests) == 3


@pytest.mark.parametrize(
    "message",
    [
        {"content": f"```json\n{ANSWER}\n```"},
        {"content": f'<think>Is it {{"grade": 0, "hostile": false}}? No.</think> Here: {ANSWER}'},
        {"content": "", "reasoning_content": ANSWER},
        {"content": None, "reasoning_content": f"It mocks them, so: {ANSWER}"},
    ],
)
def test_the_grade_is_found_in_a_fence_in_prose_or_in_reasoning(client, llm, message):
    llm.reply = lambda request: (200, {"choices": [{"message": message}]})
    assert client.ask(SARCASM) == Grade(3, True)


def test_reasoning_that_was_cut_short_is_no_grade(client, llm):
    choice = {"message": {"reasoning_content": f"Maybe {ANSWER}, but"}, "finish_reason": "length"}
    llm.reply = lambda request: (200, {"choices": [choice]})
    assert client.ask(SARCASM) is None


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (error(429, "Over your quota.", type="insufficient_quota"), "Over your quota.*no credit"),
        ((400, [error(400, f"API key {KEY} not valid")[1]]), r"key \*\*\* not valid.*LLM_API_KEY"),
        (error(403, "This key is disabled."), "This key is disabled.*LLM_API_KEY"),
    ],
)
def test_no_credit_or_a_bad_key_stops_it_with_the_services_reason(client, llm, reply, said):
    llm.reply = lambda request: reply
    with pytest.raises(UserError, match=said):
        client.ask(SARCASM)


@pytest.mark.parametrize("status", [403, 502])
def test_a_comment_that_always_fails_costs_only_its_own_grade(client, llm, status, caplog):
    llm.reply = lambda request: "Lovely" in str(request) and error(status, "Input was flagged.")
    assert [client.ask(SARCASM), client.ask(OTHER)] == [None, Grade(0, False)]
    assert "Input was flagged" in caplog.text


@pytest.mark.parametrize("status", [200, 502])
def test_a_long_outage_is_waited_out_also_when_its_error_comes_inside_a_200(client, llm, status):
    failures = [error(status, "The provider failed.", code=502)] * 15
    llm.reply = lambda request: failures and failures.pop()
    assert client.ask(SARCASM) == Grade(4, False) and not failures
