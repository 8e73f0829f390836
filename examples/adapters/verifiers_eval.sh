#!/bin/sh
# Two credit episodes in verifiers, against your own server. Needs the `verifiers` extra.
vf-eval khata-verifiers --env.taskset.task-id credit/task2 --env.taskset.split test \
  --env.taskset.episodes 2 --model "${MODEL:?}" --client.base-url "${BASE_URL:?}" \
  --client.api-key-var KHATA_API_KEY --no-push "$@"
