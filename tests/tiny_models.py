"""Real architectures at toy size, with seeded random weights, saved as a user's checkpoint is."""

import json

import pytest

CHAT_TEMPLATE = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n"
    "{% if message.content is string %}{{ message.content }}{% else %}"
    "{% for part in message.content %}"
    "{{ '<|audio_bos|><|AUDIO|><|audio_eos|>' if part.type == 'audio' else part.text }}"
    "{% endfor %}{% endif %}<|im_end|>\n{% endfor %}<|im_start|>assistant\n"
)
QWEN_TOKENS = ("<|AUDIO|>", "<|audio_bos|>", "<|audio_eos|>", "<|im_start|>", "<|im_end|>")
TEXT_SIZES = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}
AUDIO_SIZES = {
    "d_model": 32,
    "encoder_layers": 1,
    "encoder_attention_heads": 2,
    "encoder_ffn_dim": 32,
}


def libraries():
    pytest.importorskip("torch").manual_seed(0)
    return pytest.importorskip("transformers")


def byte_tokenizer(transformers, *extra):
    import tokenizers

    alphabet = ["<s>", "<pad>", "</s>", *sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())]
    core = tokenizers.Tokenizer(
        tokenizers.models.BPE({sign: at for at, sign in enumerate(alphabet)}, [])
    )
    core.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = tokenizers.decoders.ByteLevel()
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=core,
        pad_token="<pad>",
        eos_token="</s>",
        model_input_names=["input_ids", "attention_mask"],
    )
    tokenizer.add_tokens(list(extra), special_tokens=True)
    return tokenizer


def saved(folder, *parts):
    for part in parts:
        part.save_pretrained(folder)
    return folder


def clap(folder, *, fused=False, collapsed=False):
    transformers = libraries()
    audio = {
        "patch_embeds_hidden_size": 8,
        "hidden_size": 64,
        "depths": [1] * 4,
        "num_attention_heads": [1, 1, 2, 2],
    }
    audio.update(enable_fusion=fused, fusion_type="aff_2d" if fused else None)
    model = transformers.ClapModel(
        transformers.ClapConfig(text_config={**TEXT_SIZES, "vocab_size": 300}, audio_config=audio)
    )
    for weights in model.text_model.parameters():
        if weights.ndim == 2:
            weights.data.normal_(0, 1e-9 if collapsed else 0.3)
    model.text_projection.linear2.bias.data.fill_(collapsed)
    return saved(folder, model, byte_tokenizer(transformers), transformers.ClapFeatureExtractor())


def qwen2_audio(folder):
    transformers = libraries()
    tokenizer = byte_tokenizer(transformers, *QWEN_TOKENS)
    text = {
        **TEXT_SIZES,
        "model_type": "qwen2",
        "vocab_size": len(tokenizer),
        "num_key_value_heads": 2,
        "initializer_range": 0.3,
    }
    config = transformers.Qwen2AudioConfig(
        audio_config=AUDIO_SIZES,
        text_config=text,
        audio_token_index=tokenizer.convert_tokens_to_ids("<|AUDIO|>"),
    )
    extractor = transformers.WhisperFeatureExtractor(feature_size=128)
    processor = transformers.Qwen2AudioProcessor(extractor, tokenizer, chat_template=CHAT_TEMPLATE)
    return saved(folder, transformers.Qwen2AudioForConditionalGeneration(config), processor)


def qwen_omni_thinker(folder):
    transformers = libraries()
    tokenizer = byte_tokenizer(transformers, *QWEN_TOKENS)
    tokenizer.chat_template = CHAT_TEMPLATE
    audio, start, end = tokenizer.convert_tokens_to_ids(list(QWEN_TOKENS[:3]))
    rope = {"rope_type": "default", "mrope_section": [2, 3, 3], "rope_theta": 10_000.0}
    config = transformers.Qwen2_5OmniThinkerConfig(
        audio_config={**AUDIO_SIZES, "output_dim": 32},
        vision_config={
            "depth": 1,
            "hidden_size": 16,
            "intermediate_size": 16,
            "num_heads": 2,
            "out_hidden_size": 32,
        },
        text_config={
            **TEXT_SIZES,
            "vocab_size": len(tokenizer),
            "num_key_value_heads": 2,
            "rope_scaling": rope,
            "initializer_range": 0.3,
        },
        audio_token_index=audio,
        audio_start_token_id=start,
        audio_end_token_id=end,
        vision_start_token_id=9999,
        initializer_range=0.3,
    )
    model = transformers.Qwen2_5OmniThinkerForConditionalGeneration(config)
    return saved(folder, model, tokenizer, transformers.WhisperFeatureExtractor(feature_size=128))


def muq_mulan(folder):
    transformers = libraries()
    import muq
    from safetensors.torch import save_file

    conformer = transformers.Wav2Vec2ConformerConfig(
        **TEXT_SIZES, position_embeddings_type="rotary"
    ).to_dict()
    stat = {"melspec_2048_mean": 6.8, "melspec_2048_std": 18.4}
    audio = {
        "conv_dim": 8,
        "encoder_dim": 32,
        "encoder_depth": 1,
        "codebook_size": 16,
        "stat": stat,
        "w2v2_config": conformer,
    }
    muq.MuQ(audio).save_pretrained(folder / "muq-audio", config=audio)
    text = transformers.XLMRobertaConfig(**TEXT_SIZES, vocab_size=300, max_position_embeddings=514)
    saved(folder / "xlm-roberta", transformers.XLMRobertaModel(text), byte_tokenizer(transformers))
    head = {
        "dim": 32,
        "tf_depth": 1,
        "heads": 2,
        "dim_head": 16,
        "attn_dropout": 0,
        "ff_dropout": 0,
        "ff_mult": 1,
    }
    settings = {
        "mulan": {"sr": 24_000, "clip_secs": 10, "dim_latent": 16},
        "audio_model": {"name": str(folder / "muq-audio"), "model_dim": 32, "use_layer_idx": -1},
        "text_model": {"name": str(folder / "xlm-roberta"), "model_dim": 32},
        "audio_transformer": head,
        "text_transformer": {**head, "max_seq_len": 1024},
    }
    model = muq.MuQMuLan(settings).eval()
    save_file(
        {name: value.clone().contiguous() for name, value in model.state_dict().items()},
        folder / "model.safetensors",
    )
    (folder / "config.json").write_text(json.dumps(settings))
    return model
