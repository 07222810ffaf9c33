#!/bin/sh
# Usage: pipeline.sh ENVIRONMENT [LABEL]
# ROTA_DB is the server's URL, and ROTA_TOKEN a token that may deploy.
set -eu
environment=${1:?give an environment: test or prod}
cd "$(dirname "$0")"
label=${2:-$(git rev-parse --short HEAD)}

# Claims waits for a job of finance, so finance goes first.
sources="finance claims"

# Both are checked together, so that a mistake in either stops the pipeline before anything changes.
rota check $sources --env "$environment"

# Status 1 means that there are differences, which is what a deploy is for.
rota plan $sources --env "$environment" --against live || [ $? -eq 1 ]

for source in $sources; do
    rota deploy "$source" --env "$environment" --label "$label" --reason "pipeline for $label"
done
