FROM python:3.13-slim

COPY requirements.txt /src/
RUN pip install --no-cache-dir -r /src/requirements.txt
COPY pyproject.toml README.md LICENSE /src/
COPY bot /src/bot
RUN pip install --no-cache-dir --no-deps /src \
    && useradd --uid 10001 --create-home laptime \
    && install -d -o laptime -m 700 /data \
    && install -D -m 644 /dev/null /home/laptime/config/laptime.toml

USER 10001
WORKDIR /home/laptime
# Mount a settings file over this empty one. Naming it here trusts it with the environment's tokens.
ENV LAPTIME_CONFIG=/home/laptime/config/laptime.toml
# Mount a volume at /data. It is not declared here, as Railway refuses an image that declares one.
ENV LAPTIME_DATA_DIR=/data LAPTIME_REQUIRE_VOLUME=true LAPTIME_HOST=0.0.0.0 PORT=8080
EXPOSE 8080
HEALTHCHECK --start-period=60s CMD python -c \
    "import urllib.request as web; web.urlopen('http://127.0.0.1:$PORT/healthz', timeout=10)"
ENTRYPOINT ["laptime"]
CMD ["serve"]
