"""More audio-language models at toy size, with random weights; see tiny_models.py."""

from tests.tiny_models import (
    AUDIO_SIZES,
    CHAT_TEMPLATE,
    QWEN_TOKENS,
    TEXT_SIZES,
    byte_tokenizer,
    libraries,
    saved,
)

TEXT = {**TEXT_SIZES, "num_key_value_heads": 2, "initializer_range": 0.3}


def audio_flamingo(folder):
    transformers = libraries()
    tokenizer = byte_tokenizer(transformers, "<sound>", *QWEN_TOKENS[1:])
    config = transformers.AudioFlamingo3Config(
        audio_config=TEXT_SIZES,
        text_config={**TEXT, "model_type": "qwen2", "vocab_size": len(tokenizer)},
        audio_token_id=tokenizer.convert_tokens_to_ids("<sound>"),
    )
    processor = transformers.AudioFlamingo3Processor(
        transformers.WhisperFeatureExtractor(feature_size=128),
        tokenizer,
        chat_template=CHAT_TEMPLATE.replace("<|AUDIO|>", "<sound>"),
    )
    return saved(folder, transformers.AudioFlamingo3ForConditionalGeneration(config), processor)


def qwen3_omni(folder):
    """Saved as the published checkpoint is: the Thinker is one part of a larger model."""
    transformers = libraries()
    tokens = ("<|audio_pad|>", *QWEN_TOKENS[1:])
    tokenizer = byte_tokenizer(transformers, *tokens)
    tokenizer.chat_template = CHAT_TEMPLATE.replace("<|AUDIO|>", tokens[0])
    audio, start = tokenizer.convert_tokens_to_ids(list(tokens[:2]))
    thinker = {
        "audio_config": {
            **AUDIO_SIZES,
            "output_dim": 32,
            "downsample_hidden_size": 8,
            "n_window": 50,
        },
        "vision_config": {
            "depth": 1,
            "hidden_size": 16,
            "intermediate_size": 16,
            "num_heads": 2,
            "out_hidden_size": 32,
            "deepstack_visual_indexes": [0],
        },
        "text_config": {
            **TEXT,
            "vocab_size": len(tokenizer),
            "num_experts": 2,
            "num_experts_per_tok": 1,
            "moe_intermediate_size": 16,
            "rope_scaling": {"rope_type": "default", "mrope_section": [2, 3, 3], "rope_theta": 1e4},
        },
        "audio_token_id": audio,
        "audio_start_token_id": start,
        "vision_start_token_id": 9999,
        "initializer_range": 0.3,
    }
    config = transformers.Qwen3OmniMoeConfig(thinker_config=thinker, enable_audio_output=False)
    model = transformers.Qwen3OmniMoeForConditionalGeneration(config)
    return saved(folder, model, tokenizer, transformers.WhisperFeatureExtractor(feature_size=128))


def gemma_3n(folder):
    transformers = libraries()
    plain = byte_tokenizer(transformers)
    marks = {
        f"{name}_token": f"<{name}>" for name in ("boi", "image", "eoi", "boa", "audio", "eoa")
    }
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=plain.backend_tokenizer,
        pad_token="<pad>",
        eos_token="</s>",
        model_input_names=["input_ids", "attention_mask"],
    )
    words = len(tokenizer)
    tokenizer.add_tokens(list(marks.values()), special_tokens=True)
    tokenizer.save_pretrained(folder)
    tokenizer = type(tokenizer).from_pretrained(folder, extra_special_tokens=marks)
    config = transformers.Gemma3nConfig(
        text_config={
            **TEXT,
            "vocab_size": words + 6,
            "vocab_size_per_layer_input": words,
            "hidden_size_per_layer_input": 8,
            "head_dim": 16,
            "laurel_rank": 4,
            "num_kv_shared_layers": 0,
            "activation_sparsity_pattern": [0.0],
            "layer_types": ["full_attention"],
            "tie_word_embeddings": False,
        },
        tie_word_embeddings=False,
        initializer_range=0.3,
        vision_config={"architecture": "test_resnet", "vocab_offset": words, "vocab_size": 3},
        audio_config={
            "hidden_size": 32,
            "conf_num_hidden_layers": 1,
            "conf_num_attention_heads": 2,
            "sscp_conv_channel_size": (4, 4),
            "vocab_offset": words + 3,
            "vocab_size": 3,
        },
        **{f"{name}_id": tokenizer.convert_tokens_to_ids(mark) for name, mark in marks.items()},
    )
    processor = transformers.Gemma3nProcessor(
        transformers.Gemma3nAudioFeatureExtractor(),
        transformers.SiglipImageProcessor(),
        tokenizer,
        chat_template=CHAT_TEMPLATE.replace("<|audio_bos|><|AUDIO|><|audio_eos|>", "<audio>"),
    )
    model = transformers.Gemma3nForConditionalGeneration(config)
    # At its initial weight, attention is too faint for the audio to change a greedy reply.
    model.model.language_model.layers[0].post_attention_layernorm.weight.data.fill_(10)
    return saved(folder, model, processor)
