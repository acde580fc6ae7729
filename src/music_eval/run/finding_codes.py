"""The codes of the findings that music-eval itself makes."""

_CODES = """
    above_full_scale abstained academic_use_only all_silent answer_not_offered anti_phase boundaries
    channel_dropout chosen clicks_detected clipping_detected collapse column_order columns
    converted_to_reference cut_ending cut_off cutoff_drop dc_offset dead_channel downbeats_as_beats
    downmix_cancelled dropout_detected drums_apart drums_unmarked empty_audio empty_estimate
    empty_intervals empty_reference encoder_unknown estimate_shifted estimate_silent
    estimate_unpaired facet_failed flat_top_clipping frames gate hz_as_midi_numbers idle_expectation
    in_reference_set joined_streams key_mismatch layout length_differs lengths_differ
    longer_than_reference low_cutoff lsd_counts_silence midi_numbers_as_hz mir_eval_warning
    missing_estimate missing_reference mostly_silent no_bpm no_lyrics_heard no_mode
    non_finite_samples not_measured not_normalised not_run overlaps partly_compared
    pitch_bends_ignored pitch_drift pitch_unit pitches_differ placeholder_replies plugin_error
    positions random_crop reference_unreadable reference_unused repeats replies_unfinished
    reply_ambiguous reply_failed reply_missing rows_dropped rows_lacking rows_repeated rows_unscored
    same_notes several_keys short_window shorter_than_reference silence silent silent_reference
    silent_window skipped skipped_lines small_set song_in_calibration streamed_header stuck_loop
    tempi tempo_mismatch text_cut time_runs_back time_shift time_unit timeout times_differ
    timing_points_skipped titles token_limit truncated two_colour_notes unknown_command
    unknown_course unknown_encoding unknown_hit_types unread_bytes unread_tracks unreadable
    unused_field unvoiced waveform_not_compared words_in_instrumental wrong_lyrics
"""
BUILTIN_CODES = frozenset(_CODES.split())
