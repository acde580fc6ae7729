import numpy as np
import pytest

from tests.evidence import measured


@pytest.mark.parametrize(("size", "fused"), [("HTSAT-base", False), ("HTSAT-tiny", True)])
def test_both_backends_agree_on_a_random_pt_file(conflicting, tmp_path, size, fused):
    package = conflicting("laion_clap")
    import torch

    torch.manual_seed(0)
    state = package.CLAP_Module(enable_fusion=fused, amodel=size).model.state_dict()
    torch.save(
        {"epoch": 1, "state_dict": {f"module.{k}": v for k, v in state.items()}},
        tmp_path / "clap.pt",
    )
    fields = {
        "audio": (np.random.default_rng(0).normal(0, 0.1, 14 * 48_000), 48_000),
        "prompt": "jazz",
    }
    options = {"checkpoint": str(tmp_path / "clap.pt"), "check_collapse": False}
    ours, theirs = (
        measured("clap_alignment", {**options, "backend": name}, **fields)
        for name in ("transformers", "laion-clap")
    )
    for one, other in zip(ours["windows"], theirs["windows"], strict=True):
        assert one["positive_similarity"] == pytest.approx(other["positive_similarity"], abs=1e-4)
