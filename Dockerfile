FROM python:3.11-slim AS build
WORKDIR /project
COPY pyproject.toml README.md LICENSE ./
COPY src src
RUN pip wheel --no-deps --wheel-dir /wheels .

FROM python:3.11-slim
COPY --from=build /wheels /wheels
RUN pip install --no-cache-dir "$(echo /wheels/khata-*.whl)[serve]"

# Only /tmp is written to, so the image runs as any user on a read-only root.
ENV HOME=/tmp NUMBA_CACHE_DIR=/tmp/numba PYTHONDONTWRITEBYTECODE=1 PYTHONUNBUFFERED=1
# The environment served at the root. Leave it empty to serve each under its own name.
ENV KHATA_ENV=credit
USER 1000:1000

# 8000 is where OpenEnv's container tools look for a server.
EXPOSE 7860 8000
HEALTHCHECK --start-period=120s CMD ["python", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:7860/health', timeout=5)"]
CMD ["khata", "serve", "--host", "0.0.0.0", "--port", "7860", "--port", "8000"]
