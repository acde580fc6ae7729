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
    description: Set to false to let a pull request pass uncompared when its base branch has no report.
    default: "true"
  keep-audio:
    description: Set to false to cache the base branch's report without its audio (at most 1 GiB). The comparison page then plays only the pull request's clips.
    default: "true"
  extras:
    description: Extras to install, as a comma list.
    default: audio
  name:
    description: Tells several uses in one repository apart. Letters, digits and hyphens. The jobs of a matrix are told apart without it.
    default: default
  token:
    description: Needs pull-requests write permission to comment.
    default: ${{ github.token }}

outputs:
  report:
    description: The folder with the evaluation and, if there was a baseline, the comparison.
    value: ${{ steps.job.outputs.output }}

runs:
  using: composite
  steps:
    - name: Check the event and name the files
      id: job
      shell: bash
      env:
        NAME: ${{ inputs.name }}
        MATRIX: ${{ toJSON(matrix) }}
        BASE_REF: ${{ github.event.pull_request.base.ref || github.event.merge_group.base_ref }}
      run: bash "$GITHUB_ACTION_PATH/.github/action/prepare.sh"

    - name: Install music-eval
      shell: bash
      env:
        EXTRAS: ${{ inputs.extras }}
      run: python3 -m pip install --quiet "$GITHUB_ACTION_PATH${EXTRAS:+[$EXTRAS]}"

    - name: Restore the base branch's report
      if: steps.job.outputs.base
      uses: actions/cache/restore@v5
      with:
        path: ${{ steps.job.outputs.baseline }}
        key: music-eval/${{ steps.job.outputs.name }}/${{ steps.job.outputs.base }}/${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
        restore-keys: music-eval/${{ steps.job.outputs.name }}/${{ steps.job.outputs.base }}/

    - name: Evaluate and compare
      id: review
      shell: bash
      env:
        MANIFEST: ${{ inputs.manifest }}
        EVALUATE_ARGUMENTS: ${{ inputs.evaluate-arguments }}
        COMPARE_ARGUMENTS: ${{ inputs.compare-arguments }}
        REQUIRE_BASELINE: ${{ inputs.require-baseline }}
        KEEP_AUDIO: ${{ inputs.keep-audio }}
        BASELINE: ${{ steps.job.outputs.baseline }}
        BASE_SHA: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
        OUTPUT: ${{ steps.job.outputs.output }}
      run: bash "$GITHUB_ACTION_PATH/.github/action/review.sh"

    - name: Keep this branch's report for its pull requests
      if: steps.review.outputs.keep == 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.job.outputs.baseline }}
        key: music-eval/${{ steps.job.outputs.name }}/${{ github.ref_name }}/${{ github.sha }}

    - name: Upload the reports
      uses: actions/upload-artifact@v7
      continue-on-error: true # a full quota or a taken name must not cost the comment and the verdict
      with:
        name: music-eval-${{ steps.job.outputs.name }}
        path: ${{ steps.job.outputs.output }}

    - name: Comment on the pull request
      if: github.event.pull_request
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        NAME: ${{ steps.job.outputs.name }}
        OUTPUT: ${{ steps.job.outputs.output }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
        FROM_FORK: ${{ github.event.pull_request.head.repo.full_name != github.repository }}
      run: bash "$GITHUB_ACTION_PATH/.github/action/comment.sh"

    - name: Pass or fail
      shell: bash
      env:
        STATUS: ${{ steps.review.outputs.status }}
      run: exit "${STATUS:-2}"
