# From the repository's root: docker build -f deploy/container/Dockerfile -t mc3d:0.1.0 .
# constraints.txt is resolved for this Python. torch's wheels bring CUDA's libraries, and the host brings the driver.
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS dependencies
# Set this to https://download.pytorch.org/whl/cpu for an image without CUDA.
ARG TORCH_INDEX=""
WORKDIR /src
COPY pyproject.toml constraints.txt ./
RUN python -m venv /opt/mc3d \
    && python -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" > requirements.txt \
    && /opt/mc3d/bin/pip install --no-cache-dir --constraint constraints.txt ${TORCH_INDEX:+--index-url "$TORCH_INDEX"} torch \
    && /opt/mc3d/bin/pip install --no-cache-dir --constraint constraints.txt --requirement requirements.txt

# A layer of its own, so that a change to mc3d does not send gigabytes to every node again.
FROM dependencies AS package
COPY . .
RUN /opt/mc3d/bin/pip install --no-cache-dir --no-deps --root /package .

FROM ${BASE}
RUN install -d -o 10001 -g 10001 -m 770 /var/lib/mc3d /var/cache/mc3d
COPY --from=dependencies /opt/mc3d /opt/mc3d
COPY --from=package /package/opt/mc3d /opt/mc3d
# HOME and USER stand in for a passwd entry, so that any uid will do.
ENV PATH=/opt/mc3d/bin:$PATH \
    HOME=/tmp \
    USER=mc3d \
    MC3D_CONFIG=/etc/mc3d/mc3d.yaml \
    HF_HOME=/var/cache/mc3d
# Some clusters mount the driver in /usr/local/nvidia. There is no compiler here for torch to build kernels with.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64 \
    TORCH_DISABLE_NATIVE_JIT=1
USER 10001:10001
WORKDIR /var/lib/mc3d
EXPOSE 8750
ENTRYPOINT ["mc3d"]
CMD ["serve"]
