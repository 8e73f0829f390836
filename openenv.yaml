# The image as built, with credit at the root. deploy/space.py writes one for any environment.
spec_version: 1
name: khata_credit
version: 0.2.0
type: space
runtime: fastapi
port: 7860
variables:
  KHATA_ENV: credit
validation:
  reward:
    range: [-2000.0, 1400.0]
    oracle_tolerance: 0.05
    floor_margin: 0.5
  resources:
    cpu: 1.0
    memory_mb: 2048
    disk_mb: 512
    episode_timeout_s: 120.0
  capabilities:
    verifier:
      kind: reward_channel
  types:
    tags: [finance, tool-use]
  execution:
    probe_path: deploy/probe.json
