# Put a password of letters and digits in a file named .env, then start:
#
#   echo "POSTGRES_PASSWORD=$(openssl rand -hex 16)" > .env
#   docker compose up --build --scale worker=2
#
# .env may hold any FEWDIM_* setting. Without FEWDIM_API_KEY, the API makes a key and prints it once.

x-fewdim: &fewdim
  build: .
  init: true
  restart: unless-stopped
  env_file:
    - path: .env
      required: false
  environment:
    FEWDIM_DATABASE_URL: ${FEWDIM_DATABASE_URL:-postgresql://fewdim:${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}@database/fewdim}
    FEWDIM_PORT: 8000 # The port in .env is the one published on the host.
  volumes:
    - data:/data
  depends_on:
    database:
      condition: service_healthy

services:
  api:
    <<: *fewdim
    command: ["serve", "--no-worker"]
    ports:
      - "${FEWDIM_PORT:-8000}:8000"

  worker:
    <<: *fewdim
    command: ["worker"]
    cpu_shares: 32 # Of 1,024. A low priority counts only inside its own container.
    healthcheck:
      disable: true # It has no port. The API's /ready counts the workers that are alive.

  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: fewdim
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "fewdim"]
      interval: 2s
      retries: 30

volumes:
  data:
  database:
