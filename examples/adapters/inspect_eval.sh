#!/bin/sh
# Two credit episodes in Inspect. Needs the `inspect` extra. Set MODEL to use a real model.
inspect eval khata/credit -T task=task2 -T episodes=2 --model "${MODEL:-mockllm/model}" "$@"
