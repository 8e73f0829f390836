"""A randomly initialised chat model, with a tokenizer fitted to Khata's own text."""

import tokenizers
import torch
import transformers

from khata.evaluation.environments import make_envs
from khata.training.dataset import conversation_rows

CHATML = (
    "{% for m in messages %}<s>{{ m.role }}\n{{ m.content }}</s>\n{% endfor %}"
    "{% if add_generation_prompt %}<s>assistant\n{% endif %}"
)
# As in Mistral's, the system message joins the last message, if that is a user's.
INST = (
    "<s>{% for m in messages if m.role != 'system' %}{% if m.role == 'user' %}[INST] "
    "{% if loop.last and messages[0].role == 'system' %}{{ messages[0].content }}\n\n{% endif %}"
    "{{ m.content }}[/INST]{% else %} {{ m.content }}</s>{% endif %}{% endfor %}"
)
TINY = {
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
}


def fitted_tokenizer(template=CHATML):
    envs = make_envs(["credit/task1", "credit/task3"], {"brief": True})
    envs += make_envs(["credit/task3"], {})
    rows = [*conversation_rows(envs, 60), *conversation_rows(envs, 30, blind=True)]
    bpe = tokenizers.ByteLevelBPETokenizer()
    texts = [message["content"] for row in rows for message in row["messages"]]
    bpe.train_from_iterator(texts, 900, special_tokens=["<s>", "</s>"], show_progress=False)
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer.from_str(bpe.to_str()),
        bos_token="<s>",
        eos_token="</s>",
        chat_template=template,
    )


def random_model(vocab_size, dtype=torch.float32, **shape):
    shape = {**TINY, "sliding_window": None, **shape}
    config = transformers.MistralConfig(
        vocab_size=vocab_size, bos_token_id=0, eos_token_id=1, **shape
    )
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_config(config, dtype=dtype)
    # LoRA leaves the head alone, and a narrow one as first drawn can never be sure of a token.
    model.lm_head.weight.data.normal_(std=3 / config.hidden_size**0.5)
    return model


def save(folder, model, tokenizer):
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)
