import subprocess

import pytest


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("compare-r", "compare-runs"), ("evaluate --dry", "--dry-run"), ("evaluate my", "my.jsonl")],
)
def test_bash_completes_commands_flags_and_files(cli, program, tmp_path, typed, offered):
    pytest.importorskip("shtab")
    (tmp_path / "my.jsonl").touch()
    script = cli("completion", "bash").stdout
    script += f"""
        COMP_WORDS=(music-eval {typed}) COMP_CWORD={len(typed.split())}
        _shtab_music_eval
        echo "${{COMPREPLY[@]}}"
    """
    done = subprocess.run(
        [program("bash")], input=script, cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert done.stdout.split() == [offered]
