"""LAION's original ``.pt`` checkpoints, as a Transformers `ClapModel`."""

from __future__ import annotations

import re
from typing import Any

from music_eval.core.wording import with_verb

TEXT_EPSILON = 1e-5  # of the layer norms in RoBERTa, as LAION trained it
_RENAMES = (
    ("text_branch", "text_model"),
    ("audio_branch", "audio_model.audio_encoder"),
    ("attn.proj", "attention.output.dense"),
    ("attn.", "attention.self."),
    ("mlp.fc1", "intermediate.dense"),
    ("mlp.fc2", "output.dense"),
    ("norm1", "layernorm_before"),
    ("norm2", "layernorm_after"),
    ("bn0", "batch_norm"),
    ("_projection.0", "_projection.linear1"),
    ("_projection.2", "_projection.linear2"),
)
_UNUSED = re.compile(
    r"\.head\.|tscam_conv|attn_mask|_extractor\.|_transform\.|position_ids|token_type_ids"
)
_AUDIO = "audio_model.audio_encoder"


def _renamed(state: dict[str, Any]) -> dict[str, Any]:
    renamed = {}
    for name, tensor in state.items():
        if _UNUSED.search(name):
            continue
        for old, new in _RENAMES:
            name = name.replace(old, new)
        if ".qkv." in name:
            parts = zip(("query", "key", "value"), tensor.chunk(3), strict=True)
            renamed.update({name.replace("qkv", part): third for part, third in parts})
        else:
            renamed[name] = tensor
    return renamed


def _count(state: dict[str, Any], prefix: str) -> int:
    return len(
        {name.removeprefix(prefix).partition(".")[0] for name in state if name.startswith(prefix)}
    )


def _settings(state: dict[str, Any]) -> dict[str, Any]:
    """Return the configuration that the tensors' shapes imply."""
    stages = [
        f"{_AUDIO}.layers.{stage}.blocks." for stage in range(_count(state, f"{_AUDIO}.layers."))
    ]
    words, width = state["text_model.embeddings.word_embeddings.weight"].shape
    fused = any("fusion_model" in name for name in state)
    return {
        "projection_dim": len(state["text_projection.linear2.bias"]),
        "audio_config": {
            "patch_embeds_hidden_size": len(state[f"{_AUDIO}.patch_embed.proj.bias"]),
            "hidden_size": len(state[f"{_AUDIO}.norm.bias"]),
            "depths": [_count(state, stage) for stage in stages],
            "num_attention_heads": [
                state[f"{stage}0.attention.self.relative_position_bias_table"].shape[1]
                for stage in stages
            ],
            "enable_fusion": fused,
            "fusion_type": "aff_2d" if fused else None,
        },
        "text_config": {
            "vocab_size": words,
            "hidden_size": width,
            "num_hidden_layers": _count(state, "text_model.encoder.layer."),
            "num_attention_heads": max(1, width // 64),
            "intermediate_size": len(state["text_model.encoder.layer.0.intermediate.dense.bias"]),
            "layer_norm_eps": TEXT_EPSILON,
        },
    }


def model_from_state(transformers: Any, state: dict[str, object]) -> Any:
    """Return a `ClapModel` in which every weight comes from the file."""
    renamed = _renamed(state)
    model = transformers.ClapModel(transformers.ClapConfig(**_settings(renamed)))
    missing, unexpected = model.load_state_dict(renamed, strict=False)
    if wrong := [name for name in (*missing, *unexpected) if not _UNUSED.search(name)]:
        raise ValueError(
            f"{with_verb(len(wrong), 'tensor', 'is', 'are')} absent or unknown, such as {wrong[0]}"
        )
    return model
