"""Generated audio, with whatever it was asked to follow."""

from __future__ import annotations

from music_eval.core.kind import Kind
from music_eval.core.late import classes_in, late
from music_eval.kinds.audio.copies.commands import IndexAudio
from music_eval.kinds.audio.fidelity.commands import PrepareFidelityPerturbations
from music_eval.kinds.audio.sets.commands import COMMANDS as SET_COMMANDS


class AudioCases(Kind):
    name = "audio"
    subjects = ("audio", "transcript")
    reads_remote = True
    metrics = {
        **classes_in(".signal.{}", "integrity temporal_consistency production_quality"),
        **classes_in(".fidelity.{}", "pairwise fidelity spectral_distances"),
        **classes_in(".requests.{}", "tempo_adherence key_adherence chord_adherence joins"),
        **classes_in(".requests.{}", "melody_adherence beat_adherence dynamics_adherence"),
        **classes_in(".requests.{}", "accompaniment_fit keep_adherence"),
        **classes_in(".lyrics.{}", "lyrics_adherence"),
        **classes_in(".learned.{}", "audiobox_aesthetics clap_alignment passt_kl"),
        **classes_in(".learned.{}", "muq_mulan_alignment songeval songbench musecp_preservation"),
        **classes_in(".sets.{}", "distributions"),
        **classes_in(".{}", "generation values"),
        **classes_in(".copies.{}", "copies duplicates diversity"),
    }
    summaries = {
        "integrity": "whether a file is whole and audible: levels, silence, holes and clipping",
        "temporal_consistency": "loops, collapses, drift and endings",
        "production_quality": "loudness, true peak, bandwidth and clicks",
        "pairwise": "length, lag and likeness beside a reference",
        "fidelity": "SDR, SI-SDR and the mel distance from a reference",
        "spectral_distances": "the spectral distances of codec papers",
        "tempo_adherence": "whether it has the tempo that was asked for",
        "key_adherence": "whether it is in the key that was asked for",
        "chord_adherence": "whether it plays the chords that were asked for",
        "melody_adherence": "whether it follows the melody that it was given",
        "beat_adherence": "whether its onsets fall on the beats that it was given",
        "dynamics_adherence": "whether its level follows the curve that it was given",
        "accompaniment_fit": "whether it goes with the audio that it should accompany",
        "keep_adherence": "whether it kept the spans of the original that it had to keep",
        "joins": "whether the places at which pieces were joined stand out",
        "generation": "how long the model took, and whether it honours its seed",
        "values": "the numbers that a case brings itself",
        "lyrics_adherence": "whether the lyrics were sung: word, character and phoneme errors",
        "audiobox_aesthetics": "Audiobox's four ratings of quality and enjoyment",
        "clap_alignment": "whether it fits its prompt, by CLAP",
        "passt_kl": "how far its sound classes lie from a reference's, by PaSST",
        "muq_mulan_alignment": "whether it fits its prompt, by MuQ-MuLan",
        "songeval": "SongEval's five ratings of a whole song",
        "songbench": "SongBench's ratings of a whole song",
        "musecp_preservation": "what an edit kept of harmony, rhythm, melody and form",
        "distributions": "FAD, KAD and PRDC between a run and a reference set",
        "copies": "passages that a corpus, such as the training set, holds too",
        "duplicates": "cases that repeat an earlier case of the run",
        "diversity": "how far the takes of one prompt lie apart",
    }
    # Reports list the metrics in this order.
    defaults = {
        "integrity": "audio",
        "pairwise": "audio",
        "fidelity": "reference",
        "temporal_consistency": "audio",
        "production_quality": "audio",
        "tempo_adherence": "tempo_bpm",
        "key_adherence": "key",
        "chord_adherence": "chords",
        "melody_adherence": "melody",
        "beat_adherence": "beats",
        "dynamics_adherence": "dynamics",
        "accompaniment_fit": "accompanies",
        "keep_adherence": "original",
        "joins": "joins_seconds",
        "lyrics_adherence": "lyrics",
        "generation": "generation",
        "values": "values",
    }
    brought_by = {"copies": "corpus"}
    probes = {
        **classes_in(".probes", "noise clipping dropout clicks lowpass bit_crush loop_collapse"),
        **classes_in(".probes", "segment_shuffle truncation dead_channel detune"),
        **classes_in(".probes", "polarity channel_swap"),
        **classes_in(".generator_probes", "interruption late_start padded_cut noise_collapse"),
        **classes_in(".generator_probes", "drone_collapse pitch_drift late_lowpass"),
        **classes_in(".generator_probes", "edge_burst spikes steady_tone tone_comb hiss splatter"),
        **classes_in(".generator_probes", "upsampling one_pattern fall_away"),
        **classes_in(".requests.probes", "wrong_key dragging swell repaint rough_join"),
    }
    commands = (*SET_COMMANDS, IndexAudio, PrepareFidelityPerturbations)
    codes = (
        *("fixed_length", "peak_normalised", "same_audio", "shared_seam", "shared_tone"),
        *("converted_to_reference", "generation_failed", "joined_streams", "longer_than_reference"),
        *("partly_compared", "shorter_than_reference", "streamed_header", "truncated"),
        *("unread_bytes", "unread_tracks", "unused_columns"),
    )

    fields = late(".cases:FIELDS")
    discover = late(".cases:discover")
    records_of = late(".cases:records_of")
    plain_data = late(".cases:plain_data")
    tables = late(".signal.systems.findings:tables")
    decoder = late(".cases:decoder")
    missing_decoder = late(".cases:missing_decoder")

    expectations = late(".timmy.named_gates:NAMES")
    gates = late(".timmy.named_gates:named_gates")
    idle_expectations = late(".timmy.named_gates:idle_tolerance")
    group_means = late(".timmy.report_keys:GROUP_MEANS")
    finding_code = late(".timmy.report_keys:finding_code")
    result_keys = late(".timmy.report_keys:result_keys")
    adapted = late(".timmy.plugin:adapted")
