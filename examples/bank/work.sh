#!/bin/sh
# Stands in for real work: work.sh WHAT [BATCHES]
for batch in $(seq "${2:-3}"); do
    echo "$(date +%T) batch $batch of ${2:-3}: 500 $1"
    sleep 1
done
echo "count=$((${2:-3} * 500))" >> "$ROTA_OUTPUT"
