"""Loading the model with its adapter, and writing the merged result."""

from pathlib import Path
from typing import Any

import peft
import torch
import transformers
from accelerate import PartialState
from transformers.utils.import_utils import is_bitsandbytes_available

from khata.core.errors import MissingExtraError, UsageError
from khata.core.validation import clip
from khata.training.recipe import Recipe


def load_tokenizer(recipe: Recipe) -> Any:
    tokenizer = _pretrained(transformers.AutoTokenizer, recipe)
    if not tokenizer.chat_template:
        raise UsageError(f"{recipe.model} has no chat template.")
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    return tokenizer


def load_trainable(recipe: Recipe, tokenizer: Any, adapter: Path | None) -> Any:
    """The base model with an earlier stage's adapter, or with a new one."""
    placing: dict[str, Any] = {"device_map": {"": PartialState().device}}
    if recipe.load_in_4bit:
        if not is_bitsandbytes_available():
            raise MissingExtraError("qlora")
        placing["quantization_config"] = transformers.BitsAndBytesConfig(  # type: ignore[no-untyped-call]
            load_in_4bit=True,
            bnb_4bit_quant_type="nf4",
            bnb_4bit_use_double_quant=True,
            bnb_4bit_compute_dtype=_dtype(recipe),
        )
    base = _base(recipe, tokenizer, **placing)
    if adapter:
        return peft.PeftModel.from_pretrained(base, adapter, is_trainable=True)
    transformers.set_seed(recipe.seed)
    rank = recipe.lora_rank
    lora = peft.LoraConfig(
        r=rank, lora_alpha=2 * rank, target_modules="all-linear", task_type="CAUSAL_LM"
    )
    return peft.get_peft_model(base, lora)


def context_of(recipe: Recipe, model: Any) -> int:
    """The most tokens that a conversation may have."""
    own = getattr(model.config.get_text_config(), "max_position_embeddings", recipe.max_length)
    return min(recipe.max_length, own)


def save_adapter(model: Any, tokenizer: Any, folder: Path) -> None:
    model.save_pretrained(folder, selected_adapters=["default"], save_embedding_layers=False)
    tokenizer.save_pretrained(folder)


def save_merged(recipe: Recipe, tokenizer: Any, adapter: Path, folder: Path) -> None:
    """A model that loads without PEFT. The base is read again, unquantised, to take the merge."""
    model = peft.PeftModel.from_pretrained(_base(recipe, tokenizer), adapter, torch_device="cpu")
    model.merge_and_unload().save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def _base(recipe: Recipe, tokenizer: Any, **placing: Any) -> Any:
    # On a GPU, Transformers would fetch kernels from the Hub, which a cluster may not reach.
    placing |= {"dtype": _dtype(recipe), "use_kernels": False}
    model = _pretrained(transformers.AutoModelForCausalLM, recipe, **placing)
    rows = len(model.get_input_embeddings().weight)
    if len(tokenizer) > rows:
        model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
        # These rows are not trained or saved with the adapter, so they must not be random.
        for layer in model.get_input_embeddings(), model.get_output_embeddings():
            layer.weight.data[rows:] = layer.weight.data[:rows].mean(0)
    return model


def _dtype(recipe: Recipe) -> torch.dtype:
    return torch.bfloat16 if recipe.bf16 else torch.float32


def _pretrained(auto_class: Any, recipe: Recipe, **arguments: Any) -> Any:
    try:
        return auto_class.from_pretrained(recipe.model, **arguments)
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot load {recipe.model}: {clip(str(error), 300)}") from None
