import pytest
import torch

from deadpan.features.networks.encoder import Encoder, EncoderSettings, learn_subwords
from deadpan.features.networks.text_cnn import CnnSettings, TextCnn

TEXTS = ["oh sure", "", "the bus was late again and again and again", "sure " * 300]


def encoder(**settings):
    shape = EncoderSettings(layers=3, width=16, attention_heads=2, feed_forward=32, **settings)
    return Encoder(shape, learn_subwords(TEXTS, 100))


def cnn():
    return TextCnn(CnnSettings(word_width=8, maps=5, width=6), ["oh", "sure", "the", "again"])


@pytest.mark.parametrize("kind", ["cnn", "mean", "lstm", "conv"])
@torch.no_grad()
def test_a_texts_vector_does_not_depend_on_its_neighbours_or_on_padding(kind):
    network = (cnn() if kind == "cnn" else encoder(head=kind)).eval()
    texts = [network.encode(text) for text in TEXTS]
    together = network(texts)
    assert together.shape == (len(TEXTS), network.width)
    torch.testing.assert_close(together, torch.cat([network([text]) for text in texts]))


@torch.no_grad()
def test_the_packed_cnn_is_a_plain_convolution():
    network = cnn().eval()
    text = network.encode(TEXTS[2])
    words = network.table(torch.tensor([0, 0, *text, 0, 0])).T
    peaks = []
    for height, linear in zip(network.settings.heights, network.filters, strict=True):
        kernel = linear.weight.view(5, height, 8).transpose(1, 2)
        peaks.append(torch.conv1d(words, kernel, linear.bias)[:, : len(text) + 2].amax(1))
    expected = network.dense(torch.cat(peaks).relu()).tanh()
    torch.testing.assert_close(network([text])[0], expected)


@torch.no_grad()
def test_looking_products_up_gives_what_multiplying_gives():
    network = cnn().eval()
    texts = [network.encode(text) for text in TEXTS]
    multiplied = network(texts)
    network.for_scoring()
    torch.testing.assert_close(network(texts), multiplied)


def test_shared_layers_hold_the_weights_of_one():
    def weights(network):
        return sum(w.numel() for w in network.layers.parameters())

    assert weights(encoder()) == 3 * weights(encoder(share_layers=True))
