# An image for label-job.yaml. It has not been built: only its commands were tried, outside a container.
# In a clone of the repository:
#
#   npm ci && npm pack
#   docker build --file examples/Dockerfile --tag registry.example/gen-policy:0.3.0 .
FROM node:22-bookworm-slim

# It labels with the bundled engine.
COPY gen-policy-*.tgz /tmp/
RUN npm install -g /tmp/gen-policy-*.tgz && npm cache clean --force

ENTRYPOINT ["gen-policy"]
