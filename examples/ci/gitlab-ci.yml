# Merge into .gitlab-ci.yml. This project is a submodule in music-eval/.
music:
  image: python:3.12
  variables:
    GIT_SUBMODULE_STRATEGY: normal
    REQUIRE_BASELINE: "true" # "false" lets a merge request pass uncompared when there is no baseline
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      variables:
        BASELINE_POLICY: pull # a merge request reads the baseline, and never replaces it
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
      variables:
        BASELINE_POLICY: pull-push
  cache:
    key: music-eval-baseline
    paths: [baseline/]
    policy: $BASELINE_POLICY
    unprotect: true # shares this one cache between the default branch and merge requests
    when: always
  before_script:
    - pip install './music-eval[audio,endpoint]' # and whatever your model needs
    # [generate] in music-eval.toml names the model. A take that fails becomes a failed case.
    - music-eval generate prompts.csv --output outputs --run-id "$CI_COMMIT_SHA" --continue-on-error
  script:
    - |
      status=0
      music-eval evaluate outputs/manifest.jsonl --output report --junit report/junit.xml --embed-audio --keep-audio \
        --gate 'integrity.longest_interruption_seconds<=0.05' || status=$?
      if [ "$CI_PIPELINE_SOURCE" != merge_request_event ]; then
        if [ "$status" -le 1 ]; then
          rm -rf baseline # the old cache was restored, and its audio would stay for ever
          mkdir baseline
          cp -R report/report.* baseline/
          [ ! -d report/.audio ] || cp -R report/.audio baseline/
        fi
      elif [ -f baseline/report.json ]; then
        music-eval compare-runs baseline report --output comparison --junit comparison/junit.xml --embed-audio --fail-on-new-failures || status=$?
      else
        echo "The default branch has no report yet, so nothing was compared. Run a pipeline on it first."
        [ "$REQUIRE_BASELINE" = false ] || status=1
      fi
      exit "$status"
  artifacts:
    when: always
    paths: [report/, comparison/]
    exclude: ["*/.audio/**/*"] # an artifact may have 100 MB; the pages hold excerpts of their own
    reports:
      junit: ["report/junit.xml", "comparison/junit.xml"]
