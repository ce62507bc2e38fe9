"""Tiny random models of real architectures, with a tokenizer trained on the spot. They need no network."""

import torch
import transformers as hf
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

from mc3d.judges.builtin_prompts import PREFERENCE

CHAT_TEMPLATE = (
    "{{ bos_token }}<|turn|>system\nToday is {{ strftime_now('%d %b %Y') }}.<|end|>\n"
    "{% for message in messages %}<|turn|>{{ message.role }}\n{{ message.content | trim }}<|end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|turn|>assistant\n"
    "{% if enable_thinking is not defined or enable_thinking %}<think>{% endif %}{% endif %}"
)
SHAPE = {
    "vocab_size": 400,
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "max_position_embeddings": 512,
    "initializer_range": 0.3,
}
SLIDING = {"sliding_window": 16, "layer_types": ["sliding_attention", "full_attention"]}
VISION = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
CONFIGS = {
    "llama": lambda: hf.LlamaConfig(**SHAPE),
    "qwen2": lambda: hf.Qwen2Config(**SHAPE),
    "mistral": lambda: hf.MistralConfig(**SHAPE, sliding_window=16),
    "gemma2": lambda: hf.Gemma2Config(**SHAPE, **SLIDING, final_logit_softcapping=2.0),
    "gemma3": lambda: hf.Gemma3Config(
        text_config=SHAPE | SLIDING, vision_config=VISION | {"image_size": 28, "patch_size": 14}, mm_tokens_per_image=4
    ),
    "gpt2": lambda: hf.GPT2Config(vocab_size=400, n_embd=32, n_layer=2, n_head=4, initializer_range=0.3),
    "t5": lambda: hf.T5Config(vocab_size=400, d_model=32, d_ff=64, num_layers=2, decoder_start_token_id=1),
    "bart": lambda: hf.BartConfig(
        vocab_size=400,
        d_model=32,
        encoder_layers=1,
        decoder_layers=1,
        encoder_ffn_dim=64,
        decoder_ffn_dim=64,
        init_std=0.3,
    ),
}
TOKENS = {"pad_token_id": None, "bos_token_id": 0, "eos_token_id": 1}
FURTHER = {
    "gemma": lambda: hf.GemmaConfig(**SHAPE),
    "gemma3_text": lambda: hf.Gemma3TextConfig(**SHAPE, **SLIDING),
    "granite": lambda: hf.GraniteConfig(**SHAPE, logits_scaling=2.0, attention_multiplier=0.2, residual_multiplier=0.5),
    "mixtral": lambda: hf.MixtralConfig(**SHAPE, sliding_window=16, num_local_experts=4),
    "olmo2": lambda: hf.Olmo2Config(**SHAPE, **TOKENS),
    "phi3": lambda: hf.Phi3Config(**SHAPE, **TOKENS, sliding_window=16),
    "qwen2_sliding": lambda: hf.Qwen2Config(**SHAPE, **SLIDING, use_sliding_window=True),
    "qwen3": lambda: hf.Qwen3Config(**SHAPE, **SLIDING, use_sliding_window=True),
    "qwen3_moe": lambda: hf.Qwen3MoeConfig(**SHAPE, num_experts=4, num_experts_per_tok=2, moe_intermediate_size=16),
    "smollm3": lambda: hf.SmolLM3Config(**SHAPE, **TOKENS, no_rope_layers=[0, 1]),
    "llama_stretched": lambda: hf.LlamaConfig(
        **SHAPE, rope_parameters={"rope_type": "dynamic", "factor": 2.0, "rope_theta": 1e4}
    ),
}
"""Further architectures, which only the tests of prefix sharing use."""
ENCODER_SHAPE = {key: value for key, value in SHAPE.items() if key not in ("num_key_value_heads", "head_dim")}
ENCODERS = {"bert": lambda: hf.BertConfig(**ENCODER_SHAPE), "roberta": lambda: hf.RobertaConfig(**ENCODER_SHAPE)}
WITHOUT_CHAT = ("gpt2", "t5", "bart")


def tokenizer(*, chat=True, corpus=(PREFERENCE[0], "User: A B A B A B")):
    """Train and return a tokenizer that, like Llama's, adds a BOS token and has no pad token."""
    core = Tokenizer(models.BPE())
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.ByteLevel()
    special = ["<s>", "</s>", "<|turn|>", "<|end|>"]
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=380, special_tokens=special, initial_alphabet=alphabet, show_progress=False
    )
    core.train_from_iterator(corpus, trainer)
    core.add_tokens(["<think>", "<|file_sep|>"])
    core.post_processor = processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", 0)])
    return hf.PreTrainedTokenizerFast(
        tokenizer_object=core,
        bos_token="<s>",
        eos_token="</s>",
        model_max_length=512,
        chat_template=CHAT_TEMPLATE if chat else None,
    )


def classifier(architecture, root, labels=("reward",), **settings):
    """Build a sequence classifier under `root` unless it is there, and return its folder.

    Encoders get a tokenizer that marks pairs of texts, as RoBERTa's and BERT's do.
    """
    folder = root / "-".join([architecture, *labels, *settings])
    if not folder.exists():
        torch.manual_seed(0)
        config = (CONFIGS | ENCODERS)[architecture]()
        config.update({"id2label": dict(enumerate(labels)), **settings})
        model_tokenizer = tokenizer(chat=architecture not in (*WITHOUT_CHAT, *ENCODERS))
        if architecture in (*ENCODERS, "bart"):
            config.update({"bos_token_id": 0, "eos_token_id": 1, "pad_token_id": 2})
            model_tokenizer.backend_tokenizer.post_processor = processors.TemplateProcessing(
                single="<s> $A </s>",
                pair="<s> $A </s> $B:1 </s>:1",
                special_tokens=[("<s>", 0), ("</s>", 1)],
            )
        hf.AutoModelForSequenceClassification.from_config(config).save_pretrained(folder)
        input_names = ["input_ids", "attention_mask"]
        if architecture == "bert":
            input_names.append("token_type_ids")
        model_tokenizer.model_input_names = model_tokenizer.init_kwargs["model_input_names"] = input_names
        model_tokenizer.save_pretrained(folder)
    return folder


def model_class(config):
    """Return the transformers class that loads a model with this configuration."""
    return hf.AutoModelForSeq2SeqLM if config.is_encoder_decoder else hf.AutoModelForCausalLM


def build(architecture, root):
    """Build a language model under `root` unless it is there, and return its folder."""
    folder = root / architecture
    if not folder.exists():
        torch.manual_seed(0)
        config = (CONFIGS | FURTHER)[architecture]()
        model = model_class(config).from_config(config)
        if architecture == "bart":
            model.final_logits_bias.normal_()
        model.save_pretrained(folder)
        tokenizer(chat=architecture not in WITHOUT_CHAT).save_pretrained(folder)
    return folder
