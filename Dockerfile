# One image for every part of Forestock: docker-compose.yml gives each its command.
FROM python:3.11-slim-trixie

# LightGBM's wheel links to the system's OpenMP.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/*
RUN pip install --no-cache-dir uv==0.14.0

# The libraries come first, so that a change to the source leaves their layer alone.
# Bytecode is compiled now, because the user below cannot write it.
ARG UV_PROJECT_ENVIRONMENT=/opt/forestock
WORKDIR /usr/src/forestock
COPY pyproject.toml uv.lock ./
RUN uv sync --locked --no-dev --no-cache --compile-bytecode --no-install-project
COPY . .
RUN uv sync --locked --no-dev --no-cache --compile-bytecode --no-editable

# A new volume takes the owner of the folder that it is mounted on.
RUN useradd --uid 10001 --user-group --create-home forestock \
    && install --directory --owner forestock --group forestock --mode 700 \
        /srv/workspace /srv/airflow /srv/mlflow \
    && install --directory /srv/dags

ENV PATH=/opt/forestock/bin:$PATH PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /srv/workspace
CMD ["forestock", "--help"]
