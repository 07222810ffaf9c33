#!/bin/sh
echo "$* for $ROTA_DATE"
