# Yaoyao scaled out on one machine. docs/how-to/scale-out.md says what belongs in .env and in tls/ beside this file.
name: yaoyao

x-yaoyao: &yaoyao
  build: {context: .., dockerfile: deploy/Dockerfile}
  restart: unless-stopped
  # It reaps what agents' commands leave behind.
  init: true
  stop_grace_period: 30s
  env_file: .env
  environment:
    DATABASE_URL: postgresql://yaoyao:${POSTGRES_PASSWORD:?Set it in .env}@postgres/yaoyao
    REDIS_URL: redis://redis
    YAOYAO_SECRET_KEY: ${YAOYAO_SECRET_KEY:?Set it in .env}
    YAOYAO_PUBLIC_URL: ${YAOYAO_PUBLIC_URL:?Set it in .env}
    YAOYAO_INTERNAL_URL: http://web:8000
    YAOYAO_PROXIES: 172.30.77.0/24
    YAOYAO_LOG_FORMAT: json
  volumes: [data:/data]
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}

services:
  web:
    <<: *yaoyao
    deploy: {replicas: 2}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      start_period: 60s

  worker:
    <<: *yaoyao
    command: [worker]
    deploy: {replicas: 2}

  nginx:
    image: nginx:stable
    restart: unless-stopped
    ports: ["80:80", "443:443"]
    volumes:
      - ./nginx.conf:/etc/nginx/conf.d/default.conf:ro
      - ./tls:/etc/nginx/tls:ro
    depends_on:
      # It looks the web servers up only when it starts.
      web: {condition: service_healthy, restart: true}

  postgres:
    image: postgres:15
    # Each web server and worker may take YAOYAO_MAX_RUNNING_TURNS + 13.
    command: [postgres, -c, max_connections=300]
    restart: unless-stopped
    environment:
      POSTGRES_USER: yaoyao
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      # By TCP, on which it does not listen while it makes its first database.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, yaoyao]
      interval: 5s

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

networks:
  default:
    ipam:
      config: [{subnet: 172.30.77.0/24}]

volumes:
  data:
  postgres:
