"""llama.cpp's server on loopback, with a model so small that its grades mean nothing."""

import json
import shutil
from pathlib import Path
from urllib.request import urlopen

import gguf
from huggingface_hub import snapshot_download
from safetensors.torch import load_file

from deploy.local.programs import CACHE, program
from deploy.local.server import Server

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


class Llama(Server):
    def prepare(self):
        self._program = program("llama-server", "llama.cpp * cpu*")
        self._model = CACHE / f"{MODEL.partition('/')[2]}.gguf"
        if not self._model.exists():
            _convert(
                Path(snapshot_download(MODEL, allow_patterns=["*.json", "model.safetensors"])),
                self.folder / "model",
            )
            shutil.move(self.folder / "model", self._model)
        self.url = f"http://127.0.0.1:{self.port}/v1"

    def command(self):
        return [
            self._program,
            "-m",
            self._model,
            "--port",
            str(self.port),
            "-c",
            "4096",
            "-np",
            "1",
        ]

    def answers(self):
        try:
            return urlopen(f"{self.url}/health", timeout=5).status == 200
        except OSError:
            return False


def _convert(folder, out):
    """From the hub's files to GGUF. conda-forge's llama.cpp comes with no converter."""
    config, tokenizer, chat = (
        json.loads((folder / f"{name}.json").read_text())
        for name in ("config", "tokenizer", "tokenizer_config")
    )
    file = gguf.GGUFWriter(out, "llama")
    file.add_block_count(config["num_hidden_layers"])
    file.add_context_length(config["max_position_embeddings"])
    file.add_embedding_length(config["hidden_size"])
    file.add_feed_forward_length(config["intermediate_size"])
    file.add_head_count(config["num_attention_heads"])
    file.add_head_count_kv(config["num_key_value_heads"])
    file.add_rope_freq_base(config["rope_theta"])
    file.add_layer_norm_rms_eps(config["rms_norm_eps"])

    vocabulary, special = tokenizer["model"]["vocab"], {t["id"] for t in tokenizer["added_tokens"]}
    file.add_tokenizer_model("gpt2")
    file.add_tokenizer_pre("smollm")
    file.add_token_list(sorted(vocabulary, key=vocabulary.get))
    file.add_token_types([3 if number in special else 1 for number in range(len(vocabulary))])
    file.add_token_merges(
        [m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]]
    )
    file.add_bos_token_id(config["bos_token_id"])
    file.add_eos_token_id(config["eos_token_id"])
    file.add_chat_template(chat["chat_template"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head = config["hidden_size"] // config["num_attention_heads"]
    for name, weights in load_file(folder / "model.safetensors").items():
        if name.endswith(
            ("q_proj.weight", "k_proj.weight")
        ):  # llama.cpp rotates neighbouring rows.
            weights = (
                weights.view(-1, 2, head // 2, weights.shape[1])
                .transpose(1, 2)
                .reshape(weights.shape)
            )
        weights = weights.half() if weights.ndim == 2 else weights.float()
        file.add_tensor(names.get_name(name, try_suffixes=[".weight"]), weights.numpy())
    file.write_header_to_file()
    file.write_kv_data_to_file()
    file.write_tensors_to_file()
    file.close()
