name: music-eval
description: Evaluate generated music, compare it with the base branch, and report on the pull request.
branding: {icon: music, color: purple}

inputs:
  manifest:
    description: A manifest, or a folder of audio or charts.
    required: true
  evaluate-arguments:
    description: More arguments for evaluate, quoted as in a shell.
    default: ""
  compare-arguments:
    description: More arguments for compare-runs, quoted as in a shell.
    default: --fail-on-new-failures
  require-baseline:
    description: Set to true to fail a pull request whose base branch has no report to compare with.
    default: "false"
  keep-audio:
    description: Set to false to cache the base branch's report without its audio (at most 1 GiB). The comparison page then plays only the pull request's clips.
    default: "true"
  extras:
    description: Extras to install, as a comma list.
    default: audio
  name:
    description: Tells several uses in one repository apart. Letters, digits and hyphens.
    default: default
  token:
    description: Needs pull-requests write permission to comment.
    default: ${{ github.token }}

outputs:
  report:
    description: The folder with the evaluation and, if there was a baseline, the comparison.
    value: ${{ runner.temp }}/music-eval-${{ inputs.name }}

runs:
  using: composite
  steps:
    - name: Install music-eval
      shell: bash
      env:
        EXTRAS: ${{ inputs.extras }}
      run: python3 -m pip install --quiet "$GITHUB_ACTION_PATH${EXTRAS:+[$EXTRAS]}"

    - name: Find the base branch
      id: base
      if: github.event.pull_request || github.event.merge_group
      shell: bash
      env:
        BASE_REF: ${{ github.event.pull_request.base.ref || github.event.merge_group.base_ref }}
      run: echo "branch=${BASE_REF#refs/heads/}" >>"$GITHUB_OUTPUT"

    - name: Restore the base branch's report
      if: steps.base.outputs.branch
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/music-eval-${{ inputs.name }}-baseline
        key: music-eval/${{ inputs.name }}/${{ steps.base.outputs.branch }}/${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
        restore-keys: music-eval/${{ inputs.name }}/${{ steps.base.outputs.branch }}/

    - name: Evaluate and compare
      id: review
      shell: bash
      env:
        MANIFEST: ${{ inputs.manifest }}
        EVALUATE_ARGUMENTS: ${{ inputs.evaluate-arguments }}
        COMPARE_ARGUMENTS: ${{ inputs.compare-arguments }}
        REQUIRE_BASELINE: ${{ inputs.require-baseline }}
        KEEP_AUDIO: ${{ inputs.keep-audio }}
        BASE_SHA: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
        OUTPUT: ${{ runner.temp }}/music-eval-${{ inputs.name }}
      run: bash "$GITHUB_ACTION_PATH/.github/action/review.sh"

    - name: Keep this branch's report for its pull requests
      if: steps.review.outputs.keep == 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/music-eval-${{ inputs.name }}-baseline
        key: music-eval/${{ inputs.name }}/${{ github.ref_name }}/${{ github.sha }}

    - name: Upload the reports
      uses: actions/upload-artifact@v4
      with:
        name: music-eval-${{ inputs.name }}
        path: ${{ runner.temp }}/music-eval-${{ inputs.name }}

    - name: Comment on the pull request
      if: github.event.pull_request
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        NAME: ${{ inputs.name }}
        OUTPUT: ${{ runner.temp }}/music-eval-${{ inputs.name }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
        FROM_FORK: ${{ github.event_name != 'pull_request_target' && github.event.pull_request.head.repo.full_name != github.repository }}
      run: bash "$GITHUB_ACTION_PATH/.github/action/comment.sh"

    - name: Pass or fail
      shell: bash
      env:
        STATUS: ${{ steps.review.outputs.status }}
      run: exit "${STATUS:-2}"
