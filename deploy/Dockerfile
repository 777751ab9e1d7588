# From the repository's root: docker build -f deploy/Dockerfile -t footwatch .
FROM python:3.11-slim AS build
# To train in the image too, add --build-arg EXTRAS=s3,flir,training. See docs/licences.md.
ARG EXTRAS=s3,flir
COPY . /source
RUN python -m venv /opt/footwatch \
 && /opt/footwatch/bin/pip install --no-cache-dir -c /source/requirements.lock "/source[$EXTRAS]"

FROM python:3.11-slim
COPY --from=build /opt/footwatch /opt/footwatch
RUN useradd --uid 10001 --user-group --home-dir /data --create-home footwatch
ENV PATH=/opt/footwatch/bin:$PATH FOOTWATCH_DATA=/data FOOTWATCH_HOST=0.0.0.0
USER 10001:10001
EXPOSE 8080
ENTRYPOINT ["footwatch"]
CMD ["serve"]
