#!/bin/sh
# Stands in for real work, and takes a second for each batch: work.sh WHAT [BATCHES]
batches=${2:-2}
for batch in $(seq "$batches"); do
    echo "$(date +%T) batch $batch of $batches: 500 $1"
    sleep 1
done
echo "count=$((batches * 500))" >> "$ROTA_OUTPUT"
