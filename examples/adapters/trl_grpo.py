"""One step of GRPO on a Khata task, with TRL running the tool loop. Needs the `train` extra."""

from datasets import Dataset
from transformers import AutoTokenizer
from trl import GRPOConfig, GRPOTrainer
from trl.chat_template_utils import qwen2_5_chat_template

from khata.adapters.trl import environment_factory, rows

TASK = "dispute/classify_dispute"
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

tokenizer = AutoTokenizer.from_pretrained(MODEL)
tokenizer.chat_template = qwen2_5_chat_template  # SmolLM2's own template has no tool calls
settings = GRPOConfig(
    output_dir="runs/trl-example",
    max_steps=1,
    num_generations=2,
    per_device_train_batch_size=2,
    max_completion_length=32,
    logging_steps=1,
    save_strategy="no",
    use_cpu=True,
)
GRPOTrainer(
    MODEL,
    args=settings,
    processing_class=tokenizer,
    train_dataset=Dataset.from_list(rows(TASK, 100)),
    environment_factory=environment_factory(TASK),
).train()
