# Postgres, the server, a worker and the example shop: docker compose up --build
# Sign in at http://127.0.0.1:8070 with the token below. The default secrets are public,
# so set your own before you publish the port beyond loopback. See docs/deploy.md.
name: gaprof

x-gaprof: &gaprof
  build: {context: ., dockerfile: deploy/Dockerfile, target: gaprof}
  restart: unless-stopped
  # A job stores what it has measured before it is handed back.
  stop_grace_period: 1m
  volumes:
    - ./deploy/shop.yaml:/campaigns/deploy/shop.yaml:ro
    - ./examples/shop/openapi.yaml:/campaigns/examples/shop/openapi.yaml:ro
  depends_on:
    password: {condition: service_completed_successfully}
    shop: {condition: service_started}

x-environment: &environment
  GAPROF_DB: postgres://gaprof@postgres:5432/gaprof
  # Outside the URL, the password needs no escapes.
  PGPASSWORD: ${POSTGRES_PASSWORD:-gaprof}
  TARGET: http://shop:8080
  AGENT: http://shop:7171
  AGENT_TOKEN: ${AGENT_TOKEN:-agent-of-the-example-shop}
  SHOP_PASSWORD: ${SHOP_PASSWORD:-window-shopper}

services:
  postgres:
    image: postgres:17-alpine
    restart: unless-stopped
    environment:
      POSTGRES_USER: gaprof
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-gaprof}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, gaprof]
      interval: 2s
      retries: 30

  # Postgres reads POSTGRES_PASSWORD only when it creates its volume, so this sets it again at each start.
  # It shares that container's loopback, where Postgres asks for no password.
  password:
    image: postgres:17-alpine
    network_mode: service:postgres
    depends_on:
      postgres: {condition: service_healthy}
    environment:
      PGHOST: 127.0.0.1
      PGUSER: gaprof
      NEW_PASSWORD: ${POSTGRES_PASSWORD:-gaprof}
    command:
      - sh
      - -c
      - echo "ALTER ROLE CURRENT_USER PASSWORD :'new'" | psql -q -v ON_ERROR_STOP=1 -v new="$$NEW_PASSWORD"

  server:
    <<: *gaprof
    command: [serve, /campaigns/deploy/shop.yaml, "--addr=0.0.0.0:8070", --workers=0, --allow-target=shop, "--allow-env=SHOP_PASSWORD,AGENT_TOKEN"]
    environment:
      <<: *environment
      GAPROF_SERVE_TOKEN: ${GAPROF_SERVE_TOKEN:-try-gaprof-on-loopback}
      GAPROF_WEBHOOK: ${GAPROF_WEBHOOK:-}
    ports:
      - 127.0.0.1:8070:8070
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8070/healthz"]
      interval: 10s

  worker:
    <<: *gaprof
    command: [worker, /campaigns/deploy/shop.yaml, --allow-target=shop, "--allow-env=SHOP_PASSWORD,AGENT_TOKEN"]
    environment: *environment

  shop:
    build: {context: ., dockerfile: deploy/Dockerfile, target: shop}
    restart: unless-stopped
    command: ["-addr=0.0.0.0:8080"]
    environment:
      GAPROF_AGENT: 0.0.0.0:7171
      GAPROF_AGENT_TOKEN: ${AGENT_TOKEN:-agent-of-the-example-shop}
      SHOP_PASSWORD: ${SHOP_PASSWORD:-window-shopper}

volumes:
  postgres:
