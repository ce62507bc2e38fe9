"""The systemd units and their sample settings, checked with systemd's own tools."""

import re
import secrets
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from mc3d.config.loader import load_settings, ready_panel
from mc3d.config.settings import Settings

import harness

pytestmark = pytest.mark.slow

FOLDER = Path(__file__).parents[2] / "deploy" / "systemd"


def run(name, *arguments):
    program = shutil.which(name) or harness.unavailable(f"{name} is not installed")
    return subprocess.run([program, *arguments], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def directive(name):
    return re.findall(rf"^{name}=(.*)", (FOLDER / "mc3d.service").read_text(), re.MULTILINE)


def system_calls(name):
    if not name.startswith("@"):
        return {name}
    members = re.findall(r"^ +([@\w-]+)$", run("systemd-analyze", "syscall-filter", name).stdout, re.MULTILINE)
    return set().union(*map(system_calls, members))


@pytest.mark.parametrize("unit", ["mc3d.service", "mc3d-gpu.service"])
def test_systemd_has_nothing_to_say_against_a_unit(unit, tmp_path):
    (tmp_path / unit).write_text((FOLDER / unit).read_text().replace("/opt/mc3d/bin/mc3d", harness.MC3D))
    result = run("systemd-analyze", "verify", "--recursive-errors=no", tmp_path / unit)
    assert (result.returncode, result.stdout) == (0, "")


def test_the_exposure_is_at_most_two():
    report = run("systemd-analyze", "security", "--offline=true", FOLDER / "mc3d.service").stdout
    assert float(re.search(r"Overall exposure level for mc3d.service: ([\d.]+)", report)[1]) <= 2.0, report


def test_the_sandbox_leaves_what_cuda_needs():
    allowed = set()
    for line in directive("SystemCallFilter"):
        named = set().union(*map(system_calls, line.lstrip("~").split()))
        allowed = allowed - named if line.startswith("~") else allowed | named
    assert {"ioctl", "memfd_create", "mlock", "mbind", "set_mempolicy", "sched_setaffinity"} <= allowed
    assert not {"mount", "ptrace", "init_module", "bpf"} & allowed
    assert "AF_UNIX" in directive("RestrictAddressFamilies")[0]
    assert not directive("(?:PrivateDevices|ProcSubset|MemoryDenyWriteExecute)")


def test_sysusers_makes_the_account_that_the_unit_runs_as(tmp_path):
    (tmp_path / "etc").mkdir()
    plan = run("systemd-sysusers", "--dry-run", f"--root={tmp_path}", FOLDER / "sysusers.conf").stdout
    assert f"Creating user '{directive('User')[0]}'" in plan
    assert f"Creating group '{directive('Group')[0]}'" in plan


def test_the_sample_settings_hold_with_the_secrets_that_the_installer_makes(tmp_path):
    config = Path(shutil.copy(FOLDER / "mc3d.yaml", tmp_path))
    (tmp_path / "tokens").mkdir()
    for name in re.search(r"for secret in (.*); do", (FOLDER / "install.sh").read_text())[1].split():
        (tmp_path / name).write_text(secrets.token_hex() + "\n")
    result = run(harness.MC3D, "check-config", "--no-memory")
    assert result.returncode == 0, result.stdout
    assert load_settings(config).store == f"sqlite:////var/lib/{directive('StateDirectory')[0]}/mc3d.db"
    assert load_settings(config).experts == Settings.model_validate(yaml.safe_load(ready_panel("cpu"))).experts
