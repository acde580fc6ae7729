"""Seeded weights for the heads of SongEval and SongBench, and a small MuQ to put under them."""

import numpy as np


def head_weights(dimensions, width=1024):
    """Draw the tensors in the order, and at the scale, that the reference scores were made with."""
    shapes = {
        "ffd.0.": (4 * width, width),
        "ffd.2.": (width, 4 * width),
        "fc.": (dimensions, 2 * width),
    }
    for layer in range(4):
        shapes[f"attn.{layer}.in_proj_"] = (3 * width, width)
        shapes[f"attn.{layer}.out_proj."] = (width, width)
    random, weights = np.random.default_rng(0), {}
    for name, (rows, columns) in sorted(shapes.items()):
        weights[f"{name}bias"] = random.standard_normal(rows) * 0.1
        weights[f"{name}weight"] = random.standard_normal((rows, columns)) / np.sqrt(columns)
    return {name: values.astype(np.float32) for name, values in weights.items()}


def save_head(path, weights):
    from safetensors.numpy import save_file

    save_file(weights, path)
    return str(path)


def torch_head(weights, features):
    """Return the head's outputs from torch's own layers, with whole attention matrices."""
    import torch
    from torch import nn

    width, dimensions = features.shape[1], len(weights["fc.bias"])
    head = nn.ModuleDict(
        {
            "ffd": nn.Sequential(
                nn.Linear(width, 4 * width), nn.ReLU(), nn.Linear(4 * width, width)
            ),
            "attn": nn.ModuleList(nn.MultiheadAttention(width, 8) for _ in range(4)),
            "fc": nn.Linear(2 * width, dimensions),
        }
    )
    head.load_state_dict({name: torch.tensor(values) for name, values in weights.items()})
    with torch.no_grad():
        projected = attended = head["ffd"](torch.as_tensor(features))
        for layer in head["attn"]:
            attended = layer(attended, attended, attended)[0]
        return head["fc"](torch.cat([attended.mean(0), projected.amax(0)])).numpy()


def muq_model(folder, *, width=32, conv=4, depth=8, heads=2):
    """Save a MuQ with random weights in the hub's layout, and return it."""
    import muq
    import torch
    import transformers

    torch.manual_seed(0)
    conformer = transformers.Wav2Vec2ConformerConfig(
        hidden_size=width,
        intermediate_size=4 * width,
        num_attention_heads=heads,
        position_embeddings_type="rotary",
    )
    config = {
        "conv_dim": conv,
        "encoder_dim": width,
        "encoder_depth": depth,
        "codebook_size": 16,
        "stat": {"melspec_2048_mean": 6.8, "melspec_2048_std": 18.4},
        "w2v2_config": conformer.to_dict(),
    }
    model = muq.MuQ(config).eval()
    for name, values in model.state_dict().items():
        if name.endswith(("running_mean", "norm.bias")):  # fresh norms would do nothing
            values.normal_(0, 0.2)
    model.save_pretrained(folder, config=config)
    return model
