#!/bin/sh
# Usage: pipeline.sh ENVIRONMENT [LABEL]
# ROTA_DB is the server's URL, and ROTA_TOKEN a token that may deploy.
set -eu
environment=${1:?give an environment: test or prod}
cd "$(dirname "$0")"
label=${2:-$(git rev-parse --short HEAD)}

rota check finance claims --env "$environment"

# Status 1 means that there are differences, which is what a deploy is for.
rota plan finance claims --env "$environment" --against live || [ $? -eq 1 ]

# Both are deployed at once or, if either has a mistake, neither is.
rota deploy finance claims --env "$environment" --label "$label" --reason "pipeline for $label"
