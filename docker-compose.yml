# Forestock on PostgreSQL, Redis and an MLflow server. See docs/deployment.md.
#
#   docker/make-secrets
#   docker compose up --detach --build --wait
name: forestock

x-container: &container
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local}

x-image: &image
  <<: *container
  image: forestock:local # Built by the service `workspace`.
  pull_policy: never
  init: true

x-in-workspace: &in-workspace
  <<: *image
  working_dir: /srv/workspace
  env_file: [{path: forestock.env, required: false}]
  volumes: ["workspace:/srv/workspace"]
  environment: &services
    FORESTOCK_SERVICES__RECORDS_URL: postgresql://forestock:${FORESTOCK_DATABASE_PASSWORD:?run docker/make-secrets}@postgres:5432/records
    FORESTOCK_SERVICES__FEAST_REGISTRY_URL: postgresql://forestock:${FORESTOCK_DATABASE_PASSWORD:?run docker/make-secrets}@postgres:5432/feast
    FORESTOCK_SERVICES__ONLINE_STORE_URL: redis://:${REDIS_PASSWORD:?run docker/make-secrets}@redis:6379/0
    FORESTOCK_SERVICES__MLFLOW_URL: http://mlflow:5000

x-airflow: &airflow
  <<: *in-workspace
  volumes: ["workspace:/srv/workspace", "airflow:/srv/airflow"]
  configs: [{source: dags, target: /srv/dags/forestock_dags.py}]
  environment: &airflow-settings
    <<: *services
    AIRFLOW_HOME: /srv/airflow
    AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg://airflow:${AIRFLOW_DATABASE_PASSWORD:?run docker/make-secrets}@postgres:5432/airflow
    AIRFLOW__API__BASE_URL: http://127.0.0.1:${AIRFLOW_PORT:-8080}
    AIRFLOW__API__SECRET_KEY: ${AIRFLOW_API_KEY:?run docker/make-secrets}
    AIRFLOW__API_AUTH__JWT_SECRET: ${AIRFLOW_JWT_KEY:?run docker/make-secrets}
    AIRFLOW__CORE__FERNET_KEY: ${AIRFLOW_FERNET_KEY:?run docker/make-secrets}
    AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS: admin:admin # A name and its role.
    AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE: /srv/airflow/passwords.json
    AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://airflow-api:8080/execution/
    AIRFLOW__CORE__DAGS_FOLDER: /srv/dags
    AIRFLOW__CORE__LOAD_EXAMPLES: "false"
    AIRFLOW__CORE__HOSTNAME_CALLABLE: socket.gethostname
    AIRFLOW__CORE__EXECUTOR: LocalExecutor
    AIRFLOW__CORE__PARALLELISM: "4"
    # A large run keeps every core busy, and these must outlast it.
    AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT: "300"
    AIRFLOW__CORE__TASK_SUCCESS_OVERTIME: "300"
    AIRFLOW__WORKERS__EXECUTION_API_TIMEOUT: "60"
    AIRFLOW__DAG_PROCESSOR__DAG_FILE_PROCESSOR_TIMEOUT: "360"
    AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL: "120"

x-mlflow: &mlflow
  <<: *image
  working_dir: /srv/mlflow
  volumes: ["mlflow:/srv/mlflow"]
  environment:
    PGPASSWORD: ${MLFLOW_DATABASE_PASSWORD:?run docker/make-secrets}
    MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
    MLFLOW_DISABLE_TELEMETRY: "true"
    MLFLOW_MODEL_CATALOG_URI: ""

x-health: &health
  interval: 15s
  timeout: 60s
  retries: 4
  start_period: 5m

x-get: &get import sys, urllib.request; urllib.request.urlopen(sys.argv[1])

services:
  postgres:
    <<: *container
    image: postgres:17
    user: postgres
    shm_size: 256mb
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run docker/make-secrets}
    volumes: ["postgres:/var/lib/postgresql/data"]
    configs: [{source: databases, target: /docker-entrypoint-initdb.d/databases.sql}]
    healthcheck:
      <<: *health
      # Over TCP, which opens only after the databases have been made.
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432"]

  redis:
    <<: *container
    image: redis:7
    user: redis
    command: [redis-server, --bind, 0.0.0.0, --port, "6379", --appendonly, "yes", --requirepass, "${REDIS_PASSWORD:?run docker/make-secrets}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run docker/make-secrets}
    volumes: ["redis:/data"]
    healthcheck:
      <<: *health
      test: [CMD, redis-cli, -e, -p, "6379", ping]

  # Makes the workspace if there is none. Opening it migrates the records.
  workspace:
    <<: *in-workspace
    build: .
    restart: "no"
    command: [sh, -ec, "test -e forestock.toml || forestock init; forestock runs --last 1"]
    depends_on:
      postgres: {condition: service_healthy}

  mlflow-migrate:
    <<: *mlflow
    restart: "no"
    command: [mlflow, db, upgrade, &mlflow-database "postgresql://mlflow@postgres:5432/mlflow"]
    depends_on:
      postgres: {condition: service_healthy}

  # It has no login, so it has no published port.
  mlflow:
    <<: *mlflow
    command:
      - mlflow
      - server
      - --host=0.0.0.0
      - --port=5000
      - --allowed-hosts=mlflow:5000,127.0.0.1:*
      - --workers=1
      - --artifacts-destination=/srv/mlflow/artifacts
      - --backend-store-uri
      - *mlflow-database
    depends_on:
      mlflow-migrate: {condition: service_completed_successfully}
    healthcheck:
      <<: *health
      test: [CMD, python, -Ic, *get, "http://127.0.0.1:5000/health"]

  dashboard:
    <<: *in-workspace
    command: [forestock, serve, --host=0.0.0.0, --port=8000, --no-link]
    ports: ["127.0.0.1:${DASHBOARD_PORT:-8000}:8000"]
    depends_on:
      workspace: {condition: service_completed_successfully}
      mlflow: {condition: service_healthy}
      redis: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, python, -Ic, *get, "http://127.0.0.1:8000/health"]

  # Also stores the password, or Airflow would make one up and log it.
  airflow-migrate:
    <<: *airflow
    restart: "no"
    command:
      - sh
      - -ec
      - |
        umask 077
        printf '{"admin": "%s"}' "$$AIRFLOW_ADMIN_PASSWORD" >/srv/airflow/passwords.json
        airflow db migrate
    environment:
      <<: *airflow-settings
      AIRFLOW_ADMIN_PASSWORD: ${AIRFLOW_ADMIN_PASSWORD:?run docker/make-secrets}
    depends_on:
      postgres: {condition: service_healthy}

  airflow-api:
    <<: *airflow
    command: [airflow, api-server, --host=0.0.0.0, --port=8080]
    ports: ["127.0.0.1:${AIRFLOW_PORT:-8080}:8080"]
    depends_on:
      airflow-migrate: {condition: service_completed_successfully}
    healthcheck:
      <<: *health
      test: [CMD, python, -Ic, *get, "http://127.0.0.1:8080/api/v2/monitor/health"]

  airflow-dag-processor:
    <<: *airflow
    command: [airflow, dag-processor]
    depends_on:
      airflow-migrate: {condition: service_completed_successfully}
      workspace: {condition: service_completed_successfully}
    healthcheck:
      <<: *health
      interval: 60s
      test: [CMD, airflow, jobs, check, --job-type=DagProcessorJob, --local, --allow-multiple, --limit=0]

  # Tasks run here. The API reads their logs from the shared volume.
  airflow-scheduler:
    <<: *airflow
    command: [airflow, scheduler, --skip-serve-logs]
    depends_on:
      airflow-api: {condition: service_healthy}
      workspace: {condition: service_completed_successfully}
      mlflow: {condition: service_healthy}
      redis: {condition: service_healthy}
    healthcheck:
      <<: *health
      interval: 60s
      test: [CMD, airflow, jobs, check, --job-type=SchedulerJob, --local, --allow-multiple, --limit=0]

  # Dask runs whatever it is sent, so it has no published port, no volume and no secret.
  dask-scheduler:
    <<: *image
    profiles: [dask]
    command: [dask, scheduler, --host=dask-scheduler, --port=8786, --no-dashboard, "--dashboard-address=127.0.0.1:8787"]
    healthcheck:
      <<: *health
      test: [CMD, python, -Ic, *get, "http://127.0.0.1:8787/health"]

  dask-worker:
    <<: *image
    profiles: [dask]
    command: [dask, worker, "tcp://dask-scheduler:8786", --host=0.0.0.0, --nthreads=1, --no-dashboard, "--dashboard-address=127.0.0.1:8790"]
    deploy:
      replicas: ${DASK_WORKERS:-2}
    depends_on:
      dask-scheduler: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, python, -Ic, *get, "http://127.0.0.1:8790/health"]

configs:
  # Run once, when PostgreSQL's volume is new.
  databases:
    content: |
      CREATE USER forestock PASSWORD '${FORESTOCK_DATABASE_PASSWORD:?run docker/make-secrets}';
      CREATE USER mlflow PASSWORD '${MLFLOW_DATABASE_PASSWORD:?run docker/make-secrets}';
      CREATE USER airflow PASSWORD '${AIRFLOW_DATABASE_PASSWORD:?run docker/make-secrets}';
      CREATE DATABASE records OWNER forestock;
      CREATE DATABASE feast OWNER forestock;
      CREATE DATABASE mlflow OWNER mlflow;
      CREATE DATABASE airflow OWNER airflow;
      REVOKE ALL ON DATABASE records, feast, mlflow, airflow FROM PUBLIC;
  dags:
    content: |
      from forestock.dags import airflow_dags
      airflow_dags("/srv/workspace")

volumes:
  workspace:
  postgres:
  mlflow:
  redis:
  airflow:
