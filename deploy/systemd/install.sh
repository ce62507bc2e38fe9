#!/bin/sh
# Installs or upgrades the mc3d service from this checkout. It keeps settings and secrets, and starts nothing.
set -eu
cd "$(dirname "$0")"
[ "$(id -u)" = 0 ] || { echo "Run this as root: sudo $0" >&2; exit 1; }
umask 022

# The system's Python, because the service cannot see one in a home folder.
"${PYTHON:-/usr/bin/python3}" -m venv /opt/mc3d
# pip builds in the folder that it is given, so a copy keeps root's files out of the checkout.
source=$(mktemp -d)
trap 'rm -r "$source"' EXIT
(cd ../.. && cp -R pyproject.toml README.md LICENSE cli client config crc daemon files judges monitor "$source")
/opt/mc3d/bin/pip install --quiet --no-cache-dir --constraint ../../constraints.txt "$source"

install -m 755 mc3d /usr/local/bin/mc3d
install -m 644 mc3d.service mc3d-gpu.service /etc/systemd/system/
install -D -m 644 sysusers.conf /etc/sysusers.d/mc3d.conf
systemd-sysusers mc3d.conf
install -d -m 700 -o mc3d -g mc3d /var/lib/mc3d /var/cache/mc3d

# The service reads these, and only root changes them.
if [ ! -e /etc/mc3d/mc3d.yaml ]; then
    install -d -m 750 -g mc3d /etc/mc3d /etc/mc3d/tokens
    for secret in tokens/admin tokens/pipeline tokens/reviewer tokens/prometheus text.key; do
        [ -e "/etc/mc3d/$secret" ] && continue
        install -m 640 -g mc3d /dev/null "/etc/mc3d/$secret"
        /opt/mc3d/bin/python -c 'import secrets; print(secrets.token_hex())' >"/etc/mc3d/$secret"
    done
    install -m 640 -g mc3d mc3d.yaml /etc/mc3d/
fi
[ -e /etc/mc3d/environment ] || install -m 640 -g mc3d environment /etc/mc3d/

[ ! -d /run/systemd/system ] || systemctl daemon-reload
echo "Installed. Read /etc/mc3d/mc3d.yaml, then: systemctl enable mc3d && systemctl restart mc3d"
