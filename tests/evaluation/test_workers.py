"""Workers and clusters give the episodes that one process gives."""

import secrets
import threading
from pathlib import Path

import psutil
import pytest
from support.command import (
    khata_process,
    served,
    stored_episodes,
    stored_summary,
    succeeds,
    wait_until,
)
from support.model_server import model_server, say

KEY = "sk-test-0123456789abcdef"


def command(server, folder):
    own = "--agent", "support.own_agents:KilledOnce", "--agent", "random"
    return *served(server, "credit/task3", folder, 8), *own


def assert_same_as_one_process(tmp_path, *spread):
    """One worker is killed in the middle of an episode."""
    mark = tmp_path / "killed"
    with model_server(lambda request: say("Decision: APPROVE")) as server:
        succeeds(*command(server, tmp_path / "one"))
        env = {"KHATA_TEST_MARK": str(mark), "KHATA_API_KEY": KEY}
        with khata_process(*command(server, tmp_path / "many"), *spread, env=env) as process:
            output, _ = process.communicate(timeout=300)

    assert process.returncode == 0, output
    assert mark.exists()
    assert "A worker was lost" in output
    assert server.requests[-1].headers["authorization"] == f"Bearer {KEY}"
    assert stored_episodes(tmp_path / "many") == stored_episodes(tmp_path / "one")
    assert stored_summary(tmp_path / "many") == stored_summary(tmp_path / "one")


@pytest.mark.slow
def test_worker_processes_give_the_same_episodes_though_one_is_killed(tmp_path):
    assert_same_as_one_process(tmp_path, "--workers", 2)


@pytest.mark.slow
def test_workers_end_when_the_run_is_killed(tmp_path):
    release = threading.Event()
    with model_server(lambda request: release.wait(120) and say("")) as server:
        with khata_process(
            *served(server, "investigation/task_easy", tmp_path), "--workers", 2
        ) as run:
            wait_until(lambda: server.busy == 2)
            workers = psutil.Process(run.pid).children()
        assert len(workers) >= 2
        wait_until(lambda: not any(map(alive, workers)), patience=60)
        release.set()


def alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.fixture
def cluster(monkeypatch):
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # keeps Ray on 127.0.0.1
    monkeypatch.setenv("RAY_AUTH_MODE", "token")
    monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())  # or Ray keeps one in the home folder
    from ray.cluster_utils import Cluster

    # Even with the dashboard and usage statistics off, this process would look for a cloud's
    # metadata service and tell Ray's makers that statistics are off. Workers do not need it.
    monkeypatch.setattr("ray._private.node.Node.start_api_server", lambda *_, **__: None)
    node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 80 * 2**20}
    cluster = Cluster(initialize_head=True, head_node_args={**node, "include_dashboard": False})
    try:
        cluster.add_node(**node)
        yield cluster
    finally:
        cluster.shutdown()


@pytest.mark.slow
def test_a_two_node_cluster_gives_the_same_episodes_though_a_worker_is_killed(tmp_path, cluster):
    assert cluster.address.startswith("127.0.0.1:")
    # Each node has room for one worker, so both must play.
    assert_same_as_one_process(tmp_path, "--ray", cluster.address, "--workers", 2)

    logs = Path(cluster.head_node.get_logs_dir_path())
    assert not [
        log for log in logs.rglob("*.*") if log.is_file() and KEY.encode() in log.read_bytes()
    ]
