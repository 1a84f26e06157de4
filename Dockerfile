FROM python:3.11-slim AS build
RUN python -m venv /opt/sayso
COPY . /source
RUN /opt/sayso/bin/pip install --no-cache-dir --constraint /source/constraints.txt "/source[vectors]"

FROM python:3.11-slim
COPY --from=build /opt/sayso /opt/sayso
ENV PATH=/opt/sayso/bin:$PATH PYTHONUNBUFFERED=1
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /tmp sayso
WORKDIR /app
# By number, so that Kubernetes can tell that it is not root.
USER 10001:10001
EXPOSE 8000
ENTRYPOINT ["sayso"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]
