"""`report --confirm`: asking the user's language model about a flag before it is sent."""

from deadpan.messages.grade import Question
from deadpan.messages.verdict import Verdict
from deadpan.model.utterance import UNSURE
from deadpan.worker.delivery.rules import Rules, Skip
from deadpan.worker.grading.grader import Grader, NoGrade
from deadpan.worker.store import grades
from deadpan.worker.store.deliveries import State


def check_with_grader(grader: Grader, rules: Rules, flag: Verdict) -> None:
    """Raises `Skip`, `NoGrade` or `Outage`, unless it may be sent. Reviewers beat the model."""
    ask_hostile = rules.needs_hostile_grade(flag)
    if not (rules.confirm or ask_hostile):
        return
    if not (found := grades.find_comment(grader.database, flag.comment_id or "")):
        raise NoGrade("The comment is not in our database: check DEADPAN_DATABASE_URL.")
    comment, parent, answer = found
    if answer is False:
        raise Skip(State.UNCONFIRMED)
    if answer and not ask_hostile:
        return
    grade = grader.grade_now(Question.about(comment, parent))
    grades.save_grade(grader.database, comment, grader.model, grade)
    if rules.confirm and not answer and grade.grade <= UNSURE:
        raise Skip(State.UNCONFIRMED)
    if ask_hostile and not grade.hostile:
        raise Skip(State.NOT_HOSTILE)
