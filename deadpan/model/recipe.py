"""A recipe says how a bundle is made. It is written in TOML and kept in the bundle's manifest."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from deadpan.errors import UserError
from deadpan.features.networks.encoder import EncoderSettings
from deadpan.features.networks.pretrained import PretrainedSettings
from deadpan.features.networks.text_cnn import CnnSettings
from deadpan.features.users.window import Window

Count = Annotated[int, Meta(ge=1)]
Share = Annotated[float, Meta(ge=0, le=1)]
NotNegative = Annotated[float, Meta(ge=0)]
Positive = Annotated[float, Meta(gt=0)]
ContentSettings = CnnSettings | EncoderSettings | PretrainedSettings


class _Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class ReadingSettings(_Table, frozen=True):
    """How a comment's text becomes one logit."""

    passage_words: Annotated[int, Meta(ge=1, le=60)] = 24
    """Sentences are joined into one passage while they have no more words than this."""
    passage_power: Positive = 2.0
    """A comment's odds are this power mean of its passages' odds; 1 is the plain mean."""
    length_discount: float = 1.0
    """The mean divides by the number of passages to this power. With 0 it is a sum, so that plain
    passages take nothing from a sarcastic one."""
    discount_fades_at: float | None = None
    """The discount is halved for a comment whose passages together reach this logit, and fades away
    above it. Leave it unset if `passage_power` is 1, or many plain passages will reach it too."""
    by_paragraph: bool = True
    """Whether scoring keeps paragraphs apart, so that a short one is read alone."""
    plain_text: bool = True
    """Straighten quotes, drop emoji and undo alternating case, which SARC doesn't have."""
    calm_text: bool = True
    """Drop emoticons, and read a passage that is all capitals in sentence case."""
    ignore_names: bool = True
    """Keep proper nouns out of the CNN and the linear model, and give a pretrained network one
    name in place of any common first name."""
    skip_unknown_words: bool = True
    """Whether the CNN passes over a word that it doesn't know, or reads it as "unknown"."""
    ngram_share: Annotated[float, Meta(ge=0, lt=1)] = 0.45
    """The share of a passage's logit that comes from a linear model of words and pairs."""
    passages_read: Annotated[int, Meta(ge=1)] | None = None
    """The network reads only so many passages of a comment: those that the linear model puts
    highest, and only the first of them with the parent. The linear model alone scores the rest."""
    int8: bool = False
    """Whether the precision `auto` means `int8` on an x86 CPU."""

    def __post_init__(self) -> None:
        if self.passages_read and not self.ngram_share:
            raise ValueError("passages_read needs the linear model: set ngram_share too")


class StreamSettings(_Table, frozen=True):
    """What is done with the raw dump that `train --stream` names."""

    teacher: str | None = None
    """A bundle, by name or folder, that scores passages of the dump for this one to learn from."""
    top_passages: Count = 20_000
    """How many of them are those that the teacher's linear term ranks highest."""
    other_passages: Annotated[int, Meta(ge=0)] = 20_000
    """How many more are drawn at random."""
    batch_size: Count = 128
    """How many are added to each step of the fit."""
    weight: Positive = 1.0
    """How much their loss counts, beside that of the labelled rows."""
    temperature: Positive = 1.0
    """Divides teacher's and student's log-odds. Over 1, low-scoring passages count for more."""


class DocumentSettings(_Table, frozen=True):
    """From documents to Paragraph Vectors."""

    width: Count = 100
    words: Annotated[int, Meta(ge=2, le=65_535)] = 7000
    training_epochs: Count = 10
    inference_epochs: Count = 2
    user_window: Window = Window(comments=8, tokens=150, longest_wait=32)
    subreddit_window: Window = Window(comments=50, tokens=1000, longest_wait=256)


class ContextSettings(_Table, frozen=True):
    """What the classifier sees beside the text."""

    user: Literal["cca", "concatenated", "style", "none"] = "cca"
    discourse: bool = True
    record: bool = True
    ridge: NotNegative = 0.1
    dropout: Share = 0.1
    """How often training hides a known author, or a known subreddit."""
    authors_of_dated_rows: bool = True
    """False hides those authors throughout, for a file in which their past misleads."""

    @property
    def has_personality(self) -> bool:
        return self.user in ("cca", "concatenated")


class FittingSettings(_Table, frozen=True):
    epochs: Positive = 3.0
    new_network: bool = False
    """With `--from`, trains a new text network, and keeps that bundle's document models."""
    batch_size: Count = 128
    learning_rate: Positive = 2e-3
    context_learning_rate: Positive = 3e-4
    schedule: Literal["linear", "vaswani"] = "linear"
    warm_up: Share = 0.05
    weight_decay: NotNegative = 0.01
    patience: Annotated[int, Meta(ge=0)] = 12
    """With 0, no epoch is validated and the last is kept."""
    precision: Literal["float32", "bfloat16", "int8"] = "float32"
    """A CPU without bfloat16 instructions trains in float32 instead. `int8` is for the frozen
    weights of a pretrained network on an x86 CPU, and means `bfloat16` elsewhere."""
    parent_dropout: Share = 0.3
    swap_identity_terms: bool = True
    vary_last_mark: Share = 0.0
    """How often a training text's last full stop or exclamation mark is drawn again at random."""


class GradeSettings(_Table, frozen=True):
    """What is done with rows that have a grade and no label."""

    validation_share: Annotated[float, Meta(gt=0, lt=1)] = 0.1
    """The share of their threads that is held out."""
    held_out_subreddits: tuple[str, ...] = ()
    """Communities to hold out whole, in place of that share. Their names are in lower case."""
    literal_share: Annotated[float, Meta(gt=0, le=1)] = 1.0
    """The share that each epoch reads of the rows graded 0 or 1 and not hostile, which are many."""
    labelled_share: Annotated[float, Meta(gt=0, le=1)] = 1.0
    """The share of the labelled rows (those with a label, not a grade) that each epoch reads."""
    length_discount: float | None = None
    """The length discount while training, if it should differ from the one under `[reading]`.
    Training ignores `discount_fades_at`."""
    precision: Annotated[float, Meta(gt=0, lt=1)] = 0.8
    """The threshold is set where this share of the held-out flags is right."""


class Recipe(_Table, frozen=True):
    name: Annotated[str, Meta(pattern=r"^[a-z0-9][a-z0-9-]{0,39}$")] = "cascade"
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 0
    validation_share: Annotated[float, Meta(gt=0, lt=1)] = 0.1
    false_positive_rate: Annotated[float, Meta(gt=0, lt=1)] = 0.005
    screen: str | None = None
    """A bundle, by name or folder, that may choose what this one reads."""
    screen_pass_rate: Annotated[float, Meta(gt=0, lt=1)] = 0.1
    """For each output, the share of its negative held-out rows that the screen lets through."""
    screen_shares: tuple[Share, Share] = (0.0, 0.0)
    """A comment that passes the screen gets a weighted mean of the two bundles' text logits. These
    are the screen's weights in that mean, for sarcasm and for hostility."""
    content: ContentSettings = CnnSettings()
    documents: DocumentSettings = DocumentSettings()
    context: ContextSettings = ContextSettings()
    fitting: FittingSettings = FittingSettings()
    reading: ReadingSettings = ReadingSettings()
    stream: StreamSettings = StreamSettings()
    grades: GradeSettings = GradeSettings()
    language: Annotated[str, Meta(pattern="^[a-z]{2}$")] | None = None
    """Such as `en`. A comment that is clearly in another language is not flagged for its score."""


def read_recipe(path: Path) -> Recipe:
    try:
        return msgspec.toml.decode(path.read_bytes(), type=Recipe)
    except (OSError, ValueError, msgspec.MsgspecError) as error:
        raise UserError(f"Can't use the recipe {path}: {error}. See docs/training.md.") from error


def shape(recipe: Recipe) -> dict[str, object]:
    """The settings of the content network that its weights depend on."""
    free = "tokens", "parent_tokens", "dropout", "word_dropout", "word_epochs", "word_bases"
    return {k: v for k, v in msgspec.structs.asdict(recipe.content).items() if k not in free}
