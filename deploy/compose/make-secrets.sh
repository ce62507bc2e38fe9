#!/bin/sh
# Makes each secret that compose.yaml needs and that is not there yet.
set -eu
cd "$(dirname "$0")"

# Compose mounts a file with its own owner and mode, and each container runs as a different user. So the files
# are readable by all, and the folder's mode keeps this machine's other users out.
mkdir -p secrets
chmod 700 secrets
for name in admin pipeline reviewer prometheus text-key grafana-password grafana-key; do
    [ -s "secrets/$name" ] || od -An -v -N32 -tx1 /dev/urandom | tr -d ' \n' >"secrets/$name"
    chmod 644 "secrets/$name"
done

# For a checkout that was made under a strict umask.
chmod -R a+rX mc3d grafana ../prometheus ../grafana/dashboard.json
echo "The secrets are in $PWD/secrets. Keep a copy of text-key: stored text cannot be read without it."
